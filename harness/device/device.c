#include "device/device.h"

VECTORIZED void fill_pattern(void *to, uint16_t pattern, size_t bytes) {
    if (pattern >> 8 == (pattern & 0xff)) {
        memset(to, pattern & 0xff, bytes);
        return;
    }
    uint16_t *words = to;
    for (size_t i = 0; i < bytes / 2; i++)
        words[i] = pattern;
}

bool region_reserve(Device *device, Region *region, size_t bytes) {
    if (region->data && region->size >= bytes)
        return true;
    device->unmap(device, region);
    /* Cases come in rising size, so room to spare saves remapping while it is cheap. */
    enum { CHEAP_BYTES = 16 << 20 };
    size_t spare = bytes < CHEAP_BYTES ? bytes : 0;
    return device->map(device, region, bytes + spare);
}
