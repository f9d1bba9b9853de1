/* The host as a device: mmap gives the guards, and all work is done at once. */
#pragma once

#include "device/device.h"

Device *host_open(void);
