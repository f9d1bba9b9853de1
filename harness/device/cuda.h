/* A GPU as a device, through the driver's virtual memory API. */
#pragma once

#include "device/device.h"

/* Loads the driver, and makes the primary context of the first visible GPU current. On NULL,
 * `is_absent` tells a machine with no GPU from one whose GPU cannot be used just now. */
Device *cuda_open(Machine *machine, bool *is_absent, Error *error);
