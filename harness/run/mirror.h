/* A second copy of a large tensor on a GPU. Each input is sent once and restored from its mirror,
 * and what a call leaves is compared there, so only new values cross the bus. */
#ifndef RUN_MIRROR_H
#define RUN_MIRROR_H

#include "device/device.h"

typedef struct {
    Region region;
    const void *of; /* the host memory that it equals, or NULL */
} Mirror;

/* False if the tensor at `data` is not worth a mirror, or there is little room for one. */
bool mirror_reserve(Mirror *m, Device *device, const void *data, size_t bytes);

/* Queues the work that makes the tensor equal to `host`. */
void mirror_restore(Mirror *m, Device *device, void *data, const void *host, size_t bytes);

/* Keeps the tensor, which `host` equals. */
void mirror_keep(Mirror *m, Device *device, const void *data, const void *host, size_t bytes);

/* Whether the tensor is known to equal `host`. If not, the mirror is no longer trusted. */
bool mirror_confirms(Mirror *m, Device *device, const void *data, const void *host, size_t bytes);

#endif
