#include "memory/device_cache.h"

#include "base/pool.h"

/* A smaller tensor crosses the bus sooner than it is compared, and all the copies together must
 * leave the subject most of the memory. */
enum { LEAST_BYTES = 16 << 20, PACK = 16, SHARE_OF_FREE = 32 };

bool device_copy_reserve(DeviceCopy *copy, Device *device, const void *data, size_t bytes) {
    if (!device->same || bytes < LEAST_BYTES || ((uintptr_t)data | bytes) % PACK)
        return false;
    if (bytes <= copy->region.size)
        return true;
    copy->of = NULL;
    return bytes < device->available(device) / SHARE_OF_FREE &&
           region_reserve(device, &copy->region, bytes);
}

void device_copy_restore(DeviceCopy *copy, Device *device, void *data, const void *host,
                         size_t bytes) {
    if (copy->of != host)
        device->upload(device, copy->region.data, host, bytes);
    copy->of = host;
    device->copy(device, data, copy->region.data, bytes);
}

void device_copy_keep(DeviceCopy *copy, Device *device, const void *data, const void *host,
                      size_t bytes) {
    device->copy(device, copy->region.data, data, bytes);
    device->settle(device);
    copy->of = host;
}

void device_copy_stand_in(DeviceCopy *copy, void *host, size_t bytes) {
    copy->of = host;
    copy->unfetched = bytes;
    expect_use(host, bytes, USED_IN_PLACES);
}

void device_copy_fetch(DeviceCopy *copy, Device *device) {
    if (!copy->unfetched)
        return;
    char *host = (char *)copy->of;
    expect_use(host, copy->unfetched, USED_WHOLE);
    device->download(device, host, copy->region.data, copy->unfetched);
    device->settle(device);
    copy->unfetched = 0;
}

bool device_copy_confirms(DeviceCopy *copy, Device *device, const void *data, const void *host,
                          size_t bytes) {
    bool same = host && copy->of == host && device->same(device, data, copy->region.data, bytes);
    if (!same) {
        device_copy_fetch(copy, device);
        copy->of = NULL;
    }
    return same;
}
