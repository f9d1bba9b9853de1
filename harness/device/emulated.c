/* Its memory is the host's, under addresses that only the emulator can follow. */
#include "device/emulated.h"

#include <stdlib.h>

#include "device/host.h"
#include "emulator/emulator.h"

typedef struct {
    Device device; /* first, so that one pointer serves for both */
    Device *host;
} Emulated;

// NOLINTBEGIN(performance-no-int-to-ptr)
static char *on_host(const void *address) {
    return (char *)((uintptr_t)address & ~GLOBAL_WINDOW);
}

static char *on_device(const void *address) {
    return (char *)((uintptr_t)address | GLOBAL_WINDOW);
}
// NOLINTEND(performance-no-int-to-ptr)

static bool map(Device *device, Region *region, size_t bytes) {
    Device *host = ((Emulated *)device)->host;
    if (!host->map(host, region, bytes))
        return false;
    region->data = on_device(region->data);
    return true;
}

static void unmap(Device *device, Region *region) {
    Device *host = ((Emulated *)device)->host;
    region->data = on_host(region->data);
    host->unmap(host, region);
}

static void copy(Device *device, void *to, const void *from, size_t bytes) {
    (void)device;
    memcpy(on_host(to), on_host(from), bytes);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the interface fixes the type
static const char *download(Device *device, char *staging, const char *from, size_t bytes) {
    (void)device, (void)staging, (void)bytes;
    return on_host(from);
}

static void fill(Device *device, void *to, uint16_t pattern, size_t bytes) {
    (void)device;
    fill_pattern(on_host(to), pattern, bytes);
}

static void hold(Device *device) {
    emulator_watch_stream(device->emulator, device->stream);
}

static void release(Device *device) {
    emulator_finish_stream(device->emulator);
}

/* It lasts as long as the process, as a GPU's context does: subjects of one library share their
 * allocations, and their static objects may free them at the very end. */
static Emulator *the_emulator(void) {
    static Emulator *emulator;
    if (!emulator)
        emulator = emulator_open();
    return emulator;
}

static void close_emulated(Device *device) {
    Device *host = ((Emulated *)device)->host;
    emulator_begin_call(device->emulator, &(EmulatedCall){0});
    host->close(host);
    free(device);
}

Device *emulated_open(bool has_own_memory) {
    Emulated *emulated = malloc(sizeof *emulated);
    Device *host = host_open();
    Emulator *emulator = emulated && host ? the_emulator() : NULL;
    if (!emulator) {
        free(emulated);
        free(host);
        return NULL;
    }
    emulated->host = host;
    Device *device = &emulated->device;
    *device = *host;
    device->emulator = emulator;
    device->close = close_emulated;
    if (!has_own_memory)
        return device;
    device->map = map;
    device->unmap = unmap;
    device->upload = device->copy = copy;
    device->download = download;
    device->fill = fill;
    device->hold = hold;
    device->release = release;
    device->stream = emulated;
    device->has_own_memory = true;
    return device;
}
