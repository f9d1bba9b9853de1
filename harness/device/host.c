#include "device/host.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/machine.h"

static bool map(Device *device, Region *region, size_t bytes) {
    (void)device;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = (bytes / page + 1) * page;
    char *all = mmap(NULL, size + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED)
        return false;
    if (mprotect(all + GUARD_BYTES, size, PROT_READ | PROT_WRITE)) {
        munmap(all, size + 2 * GUARD_BYTES);
        return false;
    }
    madvise(all + GUARD_BYTES, size, MADV_HUGEPAGE);
    *region = (Region){all + GUARD_BYTES, size};
    return true;
}

static void unmap(Device *device, Region *region) {
    (void)device;
    if (region->data)
        munmap(region->data - GUARD_BYTES, region->size + 2 * GUARD_BYTES);
    *region = (Region){0};
}

static void *staging_take(Device *device, size_t bytes) {
    (void)device;
    return malloc(bytes);
}

static void staging_free(Device *device, void *staging) {
    (void)device;
    free(staging);
}

static void copy(Device *device, void *to, const void *from, size_t bytes) {
    (void)device;
    memcpy(to, from, bytes);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the interface fixes the type
static const char *download(Device *device, char *staging, const char *from, size_t bytes) {
    (void)device, (void)staging, (void)bytes;
    return from;
}

static void fill(Device *device, void *to, uint16_t pattern, size_t bytes) {
    (void)device;
    fill_pattern(to, pattern, bytes);
}

static const char *finish(Device *device) {
    (void)device;
    return NULL;
}

static void no_stream(Device *device) {
    (void)device;
}

static double time_work(Device *device, bool own_stream, void (*work)(void *), void *context) {
    (void)device, (void)own_stream;
    double started = seconds_now();
    work(context);
    return seconds_now() - started;
}

static size_t available(Device *device) {
    (void)device;
    return SIZE_MAX;
}

static void close_host(Device *device) {
    free(device);
}

Device *host_open(void) {
    Device *device = malloc(sizeof *device);
    if (device)
        *device = (Device){.map = map,
                           .unmap = unmap,
                           .staging_take = staging_take,
                           .staging_free = staging_free,
                           .upload = copy,
                           .download = download,
                           .copy = copy,
                           .fill = fill,
                           .settle = no_stream,
                           .finish = finish,
                           .hold = no_stream,
                           .release = no_stream,
                           .time = time_work,
                           .available = available,
                           .close = close_host};
    return device;
}
