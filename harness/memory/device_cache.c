#include "memory/device_cache.h"

enum { LEAST_BYTES = 16 << 20, PACK = 16, SHARE_OF_FREE = 32 };

bool device_copy_reserve(DeviceCopy *m, Device *device, const void *data, size_t bytes) {
    if (!device->same || bytes < LEAST_BYTES || ((uintptr_t)data | bytes) % PACK)
        return false;
    if (bytes <= m->region.size)
        return true;
    m->of = NULL;
    return bytes < device->available(device) / SHARE_OF_FREE &&
           region_reserve(device, &m->region, bytes);
}

void device_copy_restore(DeviceCopy *m, Device *device, void *data, const void *host,
                         size_t bytes) {
    if (m->of != host)
        device->upload(device, m->region.data, host, bytes);
    m->of = host;
    device->copy(device, data, m->region.data, bytes);
}

void device_copy_keep(DeviceCopy *m, Device *device, const void *data, const void *host,
                      size_t bytes) {
    device->copy(device, m->region.data, data, bytes);
    device->settle(device);
    m->of = host;
}

bool device_copy_confirms(DeviceCopy *m, Device *device, const void *data, const void *host,
                          size_t bytes) {
    bool same = host && m->of == host && device->same(device, data, m->region.data, bytes);
    m->of = same ? host : NULL;
    return same;
}
