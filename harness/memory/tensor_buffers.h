/* A call's tensors in device memory: against a guard, between canaries, outputs poisoned. */
#pragma once

#include "memory/captured_outputs.h"
#include "memory/device_cache.h"

/* What memory holds where a kernel has no business to look: NaNs, unless this says otherwise. */
typedef struct {
    bool finite; /* large numbers instead, which survive max() and show a write of the same NaN */
    /* These hold zeros, to find out where a NaN came from. NO_TENSOR stands for scratch. */
    TensorSet zeroed_outputs, zeroed_borders;
} Poison;

/* One 16-bit pattern, repeated, is a NaN in all four dtypes. Each layout has its own canary, so
 * that copying one layout's border into another's shows. NO_TENSOR stands for scratch. */
uint16_t poison_pattern(const Poison *poison, TensorId tensor);
uint16_t canary_pattern(const Poison *poison, TensorId tensor);

/* The bytes between an unguarded buffer and unmapped memory. */
enum { WIDE_BORDER = 256 << 10 };

typedef struct {
    nc_tensor layout, block; /* the layouts of the whole, and of one period */
    size_t bytes, period;    /* the same unless the layout is tiled */
    size_t before, after;    /* bytes of canary */
    const char *direct;      /* the input itself, where the image has no copy of it; or NULL */
    bool bare;               /* the image holds only the canaries */
    bool cached;             /* and so does the readback */
    uint16_t fill;
    char *image;    /* what was sent: canary, first period, canary */
    char *readback; /* room for the same to come back */
    const char *seen, *seen_after;
} Buffer;

static inline size_t image_body(const Buffer *buffer) {
    return buffer->bare ? 0 : buffer->period;
}

typedef struct {
    Device *device;
    Region regions[TENSOR_COUNT];
    DeviceCopy copies[TENSOR_COUNT];
    bool keeps_copies;
    char *staging, *window; /* the window is where later periods come back */
    size_t staging_size, window_size;

    CaseData *problem;
    Access access;
    TensorSet stored; /* an in-place output has no buffer of its own */
    Buffer of[TENSOR_COUNT];
} Buffers;

/* Lays out one direction's tensors. False if memory runs out. */
bool buffers_place(Buffers *b, CaseData *p, Direction direction);
void buffers_free(Buffers *b);

/* To be called when the host's tensors are no longer those of the last call. */
void buffers_forget(Buffers *b);

/* The output that this buffer takes, or NO_TENSOR. */
TensorId buffers_written(const Buffers *b, TensorId stored);

void buffers_stage(Buffers *b, const Tensors *inputs, const Poison *poison);

/* These three queue work on the device. */
void buffers_poison(const Buffers *b);
void buffers_upload(Buffers *b);
void buffers_download(Buffers *b);

/* The offset of the first byte that differs, or `bytes`. */
size_t first_change(const char *a, const char *b, size_t bytes);

/* Reads the outputs from what came back. False, with `damage` set, if anything else changed. */
bool buffers_inspect(Buffers *b, Outputs *outputs, Failure *damage);
