/* A call's tensors in device memory: against a guard, between canaries, outputs poisoned. */
#pragma once

#include "memory/device_cache.h"
#include "memory/guarded_block.h"
#include "oracle/case_data.h"

typedef struct {
    nc_tensor layout, block; /* the layouts of the whole, and of one period */
    Dtype dtype;
    size_t bytes, period; /* the same unless the tensor is tiled */
    size_t before, after; /* bytes of canary */
    const char *direct;   /* the input itself, where the image has no copy of it; or NULL */
    bool has_gaps;        /* between its rows */
    bool bare;            /* the image holds only the canaries */
    bool cached;          /* and so does the readback */
    bool is_intact;       /* it was seen to hold `direct` after the last call */
    uint16_t poison, canary;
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

    /* What the layout below is for. A case's calls mostly follow each other, and then share it. */
    bool is_placed;
    Case c;
    uint64_t conventions;
    Direction direction;

    CaseData *data;
    Access access;
    TensorSet stored; /* an in-place output has no buffer of its own */
    Buffer of[TENSOR_COUNT];
} Buffers;

/* Lays out one direction's tensors. False if memory runs out. */
bool buffers_place(Buffers *b, CaseData *data, Direction direction);
void buffers_free(Buffers *b);

/* To be called when the host's tensors are no longer those of the last call. */
void buffers_forget(Buffers *b);

/* While the GPU filter is at work, the tensors that are shaped like x are only in their copies. */
static inline bool buffers_are_unfetched(const Buffers *b) {
    return b->copies[X].unfetched;
}
void buffers_fetch(Buffers *b);

/* The output that this buffer takes, or NO_TENSOR. */
TensorId buffers_written(const Buffers *b, TensorId stored);

void buffers_stage(Buffers *b, const Tensors *inputs, const Poison *poison);

/* These three queue work on the device. */
void buffers_poison(const Buffers *b);
void buffers_upload(Buffers *b);
void buffers_download(Buffers *b);
