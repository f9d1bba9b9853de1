/* A GPU as a device, through the driver's virtual memory API. */
#pragma once

#include "device/device.h"

/* Loads the driver, and makes the primary context of the first visible GPU current. */
Device *cuda_open(Machine *machine, Error *error);
