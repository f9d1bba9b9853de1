/* A second copy of a large tensor on a GPU. Each input is sent once and restored from its copy,
 * and what a call leaves is compared there, so only new values cross the bus. */
#pragma once

#include "device/device.h"

typedef struct {
    Region region;
    const void *of;   /* the host memory that it stands for, or NULL */
    size_t unfetched; /* its bytes, while that memory has not been given them; otherwise 0 */
} DeviceCopy;

/* False if the tensor at `data` is not worth a copy, or there is little room for one. */
bool device_copy_reserve(DeviceCopy *copy, Device *device, const void *data, size_t bytes);

/* Queues the work that makes the tensor equal to `host`. */
void device_copy_restore(DeviceCopy *copy, Device *device, void *data, const void *host,
                         size_t bytes);

/* Keeps the tensor, which `host` equals. */
void device_copy_keep(DeviceCopy *copy, Device *device, const void *data, const void *host,
                      size_t bytes);

/* Lets the copy alone hold the values of `host`, until they are fetched. */
void device_copy_stand_in(DeviceCopy *copy, void *host, size_t bytes);
void device_copy_fetch(DeviceCopy *copy, Device *device);

/* Whether the tensor is known to equal `host`. If not, the copy is fetched and dropped. */
bool device_copy_confirms(DeviceCopy *copy, Device *device, const void *data, const void *host,
                          size_t bytes);
