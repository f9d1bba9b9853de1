/* The emulator's memory, as a Device. */
#pragma once

#include "device/device.h"

/* NULL if memory runs out. */
Device *emulated_open(void);
