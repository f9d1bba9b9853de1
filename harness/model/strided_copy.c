#include "model/strided_copy.h"

#include <string.h>

typedef struct {
    int64_t count, from, to; /* the strides are in bytes */
} Loop;

static inline void move_run(const Loop *loop, size_t size, const char *from, char *to) {
    for (int64_t i = 0; i < loop->count; i++)
        memcpy(to + i * loop->to, from + i * loop->from, size);
}

/* loops[0] is the innermost. */
static void move(const Loop *loops, int depth, size_t size, const char *from, char *to) {
    const Loop *loop = &loops[depth];
    if (depth > 0)
        for (int64_t i = 0; i < loop->count; i++)
            move(loops, depth - 1, size, from + i * loop->from, to + i * loop->to);
    else if (loop->from == (int64_t)size && loop->to == (int64_t)size)
        memcpy(to, from, (size_t)loop->count * size);
    else if (size == 1) /* a constant size makes each copy one instruction */
        move_run(loop, 1, from, to);
    else if (size == 2)
        move_run(loop, 2, from, to);
    else if (size == 4)
        move_run(loop, 4, from, to);
    else if (size == 8)
        move_run(loop, 8, from, to);
    else
        move_run(loop, size, from, to);
}

static void transfer(const nc_tensor *layout, size_t size, const void *from, void *to,
                     bool scatter) {
    Loop loops[NC_MAX_RANK] = {{1, (int64_t)size, (int64_t)size}};
    int depth = 0;
    int64_t dense = (int64_t)size;
    for (int axis = layout->rank - 1; axis >= 0; axis--) {
        int64_t strided = layout->strides[axis] * (int64_t)size;
        Loop next = {layout->shape[axis], scatter ? dense : strided, scatter ? strided : dense};
        Loop *last = &loops[depth];
        dense *= next.count;
        if (last->count == 1)
            *last = next;
        else if (next.count == 1 ||
                 (next.from == last->from * last->count && next.to == last->to * last->count))
            last->count *= next.count;
        else
            loops[++depth] = next;
    }
    if (dense > 0)
        move(loops, depth, size, from, to);
}

void strided_scatter(const nc_tensor *layout, size_t size, const void *dense, void *strided) {
    transfer(layout, size, dense, strided, true);
}

void strided_gather(const nc_tensor *layout, size_t size, const void *strided, void *dense) {
    transfer(layout, size, strided, dense, false);
}

int64_t strided_index(const nc_tensor *layout, int64_t offset) {
    int64_t position[NC_MAX_RANK] = {0};
    for (unsigned done = 0;;) {
        int widest = -1;
        for (int axis = 0; axis < layout->rank; axis++)
            if (!(done >> axis & 1) && layout->shape[axis] > 1 &&
                (widest < 0 || layout->strides[axis] > layout->strides[widest]))
                widest = axis;
        if (widest < 0)
            break;
        done |= 1U << widest;
        position[widest] = MIN(offset / layout->strides[widest], layout->shape[widest] - 1);
        offset -= position[widest] * layout->strides[widest];
    }
    int64_t index = 0;
    for (int axis = 0; axis < layout->rank; axis++)
        index = index * layout->shape[axis] + position[axis];
    return offset ? -1 : index;
}
