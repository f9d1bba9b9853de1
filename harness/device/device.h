/* Host, CUDA and emulated memory behind one interface. */
#pragma once

#include "results/case_result.h"

/* Mapped memory with unmapped addresses on both sides. Zero is an empty region. */
typedef struct {
    char *data;
    size_t size;
} Region;

/* How many unmapped bytes flank a region. */
#define GUARD_BYTES ((size_t)64 << 20)

enum { LAUNCH_BLOCK = 256 };

/* Transfers, copies and fills are queued on `stream`, in order. */
typedef struct Device Device;
struct Device {
    bool (*map)(Device *device, Region *region, size_t bytes);
    void (*unmap)(Device *device, Region *region);

    /* Host memory for transfers. With any other they are slower, and wait for the queue. */
    void *(*staging_take)(Device *device, size_t bytes);
    void (*staging_free)(Device *device, void *staging);

    void (*upload)(Device *device, void *to, const void *staging, size_t bytes);
    /* Returns where the host can read the bytes: `staging`, or `from` itself. */
    const char *(*download)(Device *device, char *staging, const char *from, size_t bytes);
    void (*copy)(Device *device, void *to, const void *from, size_t bytes);
    /* With an odd address or size, the two bytes of the pattern must be alike. */
    void (*fill)(Device *device, void *to, uint16_t pattern, size_t bytes);

    void (*settle)(Device *device); /* waits for the queue */

    /* Waits for all work on the device. Returns the name of an error, or NULL. */
    const char *(*finish)(Device *device);

    /* `hold` stalls the stream, for a bounded time, until `release` has let other streams run. */
    void (*hold)(Device *device);
    void (*release)(Device *device);

    /* The seconds that the device spends on what `work` queues, on `stream` or the default one. */
    double (*time)(Device *device, bool own_stream, void (*work)(void *), void *context);

    size_t (*available)(Device *device); /* bytes of its own memory; SIZE_MAX if it has none */
    void (*close)(Device *device);

    /* Whether two stretches of its own memory, of whole 16-byte packs, hold the same bits; false if
     * it cannot tell. It waits for the queue. NULL where the host can read that memory itself. */
    bool (*same)(Device *device, const void *a, const void *b, size_t bytes);

    /* Queues at least `threads` threads of a kernel in an image of PTX or machine code, in blocks
     * of LAUNCH_BLOCK. False if the image cannot run here. NULL where `same` is. */
    bool (*launch)(Device *device, const char *image, const char *kernel, int64_t threads,
                   void **arguments);
    void *stream;
    bool has_own_memory;       /* which the host cannot read or write itself */
    bool lacks_guards;         /* so its regions have no unmapped neighbours */
    struct Emulator *emulator; /* that runs its kernels, or NULL */
};

/* As `fill`, on host memory. */
void fill_pattern(void *to, uint16_t pattern, size_t bytes);

/* Makes the region at least `bytes` long. Its contents are lost if it has to grow. */
bool region_reserve(Device *device, Region *region, size_t bytes);
