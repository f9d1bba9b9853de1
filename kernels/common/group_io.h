/* Moves a whole group between a tensor and an array of doubles, on the host. */
#ifndef KERNELS_GROUPS_H
#define KERNELS_GROUPS_H

#include "common/call_view.h"

static inline void read_run(const Array *a, int64_t first, int64_t count, double *to) {
    if (a->dense && a->dtype == NC_F32)
        for (int64_t j = 0; j < count; j++)
            to[j] = ((const float *)a->data)[first + j];
    else if (a->dense && a->dtype == NC_F64)
        memcpy(to, (const double *)a->data + first, sizeof *to * (size_t)count);
    else
        for (int64_t j = 0; j < count; j++)
            to[j] = get(a, first + j);
}

static inline void write_run(const Array *a, int64_t first, int64_t count, const double *from) {
    if (a->dense && a->dtype == NC_F32)
        for (int64_t j = 0; j < count; j++)
            ((float *)a->data)[first + j] = (float)from[j];
    else if (a->dense && a->dtype == NC_F64)
        memcpy((double *)a->data + first, from, sizeof *from * (size_t)count);
    else
        for (int64_t j = 0; j < count; j++)
            put(a, first + j, from[j]);
}

/* A group is one run of elements, or in batch norm one for each sample. */
static inline void read_group(const Norm *n, const Array *a, int64_t g, double *to) {
    int64_t run = n->channels * n->positions;
    for (int64_t j = 0; j < n->size; j += run)
        read_run(a, element_of(n, g, j), run, to + j);
}

static inline void write_group(const Norm *n, const Array *a, int64_t g, const double *from) {
    int64_t run = n->channels * n->positions;
    for (int64_t j = 0; a->data && j < n->size; j += run)
        write_run(a, element_of(n, g, j), run, from + j);
}

#endif
