/* The emulator's memory, as a Device. */
#pragma once

#include "device/device.h"

/* A subject that takes host tensors may copy them to a GPU itself, and then has no need of
 * memory from here. NULL if memory runs out. */
Device *emulated_open(bool has_own_memory);
