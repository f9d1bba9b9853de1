/* A call's tensors in device memory: against a guard, between canaries, outputs poisoned. */
#ifndef RUN_BUFFERS_H
#define RUN_BUFFERS_H

#include "run/mirror.h"
#include "run/outputs.h"

/* What memory holds where a kernel has no business to look: NaNs, unless this says otherwise. */
typedef struct {
    bool finite; /* large numbers instead, which survive max() and show a write of the same NaN */
    /* These hold zeros, to find out where a NaN came from. NO_ROLE stands for scratch. */
    Roles calm_outputs, calm_borders;
} Dressing;

/* One 16-bit pattern, repeated, is a NaN in all four dtypes. Each tensor has its own canary, so
 * that copying one tensor's border into another's shows. NO_ROLE stands for scratch. */
uint16_t poison_pattern(const Dressing *dressing, Role role);
uint16_t canary_pattern(const Dressing *dressing, Role role);

/* The bytes between an unguarded buffer and unmapped memory. */
enum { WIDE_BORDER = 256 << 10 };

typedef struct {
    nc_tensor tensor, block; /* the layouts of the whole, and of one period */
    size_t bytes, period;    /* the same unless the tensor is tiled */
    size_t before, after;    /* bytes of canary */
    const char *direct;      /* the input itself, where the image has no copy of it; or NULL */
    bool bare;               /* the image holds only the canaries */
    bool mirrored;           /* and so does the landing */
    uint16_t poison;
    char *image;   /* what was sent: canary, first period, canary */
    char *landing; /* room for the same to come back */
    const char *seen, *seen_after;
} Buffer;

static inline size_t image_body(const Buffer *buffer) {
    return buffer->bare ? 0 : buffer->period;
}

typedef struct {
    Device *device;
    Region regions[ROLE_COUNT];
    Mirror mirrors[ROLE_COUNT];
    bool uses_mirrors;
    char *staging, *window; /* the window is where later periods come back */
    size_t staging_size, window_size;

    Problem *problem;
    Access access;
    Roles stored; /* an in-place output has no buffer of its own */
    Buffer of[ROLE_COUNT];
} Buffers;

/* Lays out one direction's tensors. False if memory runs out. */
bool buffers_place(Buffers *b, Problem *p, Direction direction);
void buffers_free(Buffers *b);

/* To be called when the host's tensors are no longer those of the last call. */
void buffers_forget(Buffers *b);

/* The output that this buffer takes, or NO_ROLE. */
Role buffers_written(const Buffers *b, Role stored);

void buffers_dress(Buffers *b, const Tensors *inputs, const Dressing *dressing);

/* These three queue work on the device. */
void buffers_poison(const Buffers *b);
void buffers_upload(Buffers *b);
void buffers_download(Buffers *b);

/* The offset of the first byte that differs, or `bytes`. */
size_t first_change(const char *a, const char *b, size_t bytes);

/* Reads the outputs from what came back. False, with `damage` set, if anything else changed. */
bool buffers_inspect(Buffers *b, Outputs *outputs, Failure *damage);

#endif
