/* Moves a whole group between a tensor and an array of doubles, on the host. */
#ifndef KERNELS_GROUPS_H
#define KERNELS_GROUPS_H

#include "common/call_view.h"

/* How many of `count` elements from `first` on lie evenly spaced in memory, and their spacing. */
static inline int64_t even_stretch(const Array *a, int64_t first, int64_t count, int64_t *step) {
    bool along_middle = !a->dense && a->inner == 1 && a->middle > 1;
    int64_t line = along_middle ? a->middle : a->inner;
    *step = a->dense ? 1 : along_middle ? a->middle_stride : a->inner_stride;
    return a->dense || line - first % line > count ? count : line - first % line;
}

/* Each dtype has a loop of its own, which is several times as quick as asking for each element. */
static inline void read_stretch(const Array *a, int64_t at, int64_t step, int64_t count,
                                double *to) {
    if (a->dtype == NC_F64)
        for (int64_t j = 0; j < count; j++)
            to[j] = ((const double *)a->data)[at + j * step];
    else if (a->dtype == NC_F32)
        for (int64_t j = 0; j < count; j++)
            to[j] = ((const float *)a->data)[at + j * step];
    else if (a->dtype == NC_F16)
        for (int64_t j = 0; j < count; j++)
            to[j] = from_f16(((const uint16_t *)a->data)[at + j * step]);
    else
        for (int64_t j = 0; j < count; j++)
            to[j] = from_bf16(((const uint16_t *)a->data)[at + j * step]);
}

static inline void write_stretch(const Array *a, int64_t at, int64_t step, int64_t count,
                                 const double *from) {
    if (a->dtype == NC_F64)
        for (int64_t j = 0; j < count; j++)
            ((double *)a->data)[at + j * step] = from[j];
    else if (a->dtype == NC_F32)
        for (int64_t j = 0; j < count; j++)
            ((float *)a->data)[at + j * step] = (float)from[j];
    else if (a->dtype == NC_F16)
        for (int64_t j = 0; j < count; j++)
            ((uint16_t *)a->data)[at + j * step] = to_f16((float)from[j]);
    else
        for (int64_t j = 0; j < count; j++)
            ((uint16_t *)a->data)[at + j * step] = to_bf16((float)from[j]);
}

static inline void read_run(const Array *a, int64_t first, int64_t count, double *to) {
    for (int64_t done = 0, step = 1, length = 0; done < count; done += length) {
        length = even_stretch(a, first + done, count - done, &step);
        read_stretch(a, offset_of(a, first + done), step, length, to + done);
    }
}

static inline void write_run(const Array *a, int64_t first, int64_t count, const double *from) {
    for (int64_t done = 0, step = 1, length = 0; done < count; done += length) {
        length = even_stretch(a, first + done, count - done, &step);
        write_stretch(a, offset_of(a, first + done), step, length, from + done);
    }
}

/* A group is one run of elements, or in batch norm one for each sample. */
static inline void read_group(const Norm *n, const Array *a, int64_t g, double *to) {
    int64_t run = n->channels * n->positions;
    for (int64_t j = 0, first = element_of(n, g, 0); j < n->size;
         j += run, first += n->groups * run)
        read_run(a, first, run, to + j);
}

static inline void write_group(const Norm *n, const Array *a, int64_t g, const double *from) {
    int64_t run = n->channels * n->positions;
    for (int64_t j = 0, first = element_of(n, g, 0); a->data && j < n->size;
         j += run, first += n->groups * run)
        write_run(a, first, run, from + j);
}

#endif
