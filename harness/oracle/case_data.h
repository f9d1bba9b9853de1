/* A case with its data: dense, row-major tensors on the host, each in its own dtype. A tiled case
 * holds one block. */
#pragma once

#include "base/pool.h"
#include "base/threads.h"
#include "model/case_tensors.h"
#include "model/settings.h"

typedef struct {
    void *data; /* NULL when absent */
    Dtype dtype;
    int64_t count;
} Values;

typedef struct {
    Values of[TENSOR_COUNT];
} Tensors;

/* `pieces` runs of `length` elements, `step` apart. */
typedef struct {
    int64_t first, length, pieces, step;
} Slice;

static inline Slice slice_run(int64_t first, int64_t length) {
    return (Slice){first, length, 1, 0};
}

static inline int64_t slice_index(Slice slice, int64_t i) {
    return slice.first + i / slice.length * slice.step + i % slice.length;
}

static inline size_t values_bytes(const Values *values) {
    return dtype_bytes(values->dtype, values->count);
}

void values_load(const Values *values, Slice slice, double *to);
void values_store(const Values *values, Slice slice, const double *from);
/* Starts to bring a run into the cache, so that memory works while the processor does. The run may
 * go past the end, and the values may be absent. */
void values_prefetch(const Values *values, int64_t first, int64_t count);
double values_at(const Values *values, int64_t index);

typedef struct {
    Case c, block;
    uint64_t conventions;
    Settings settings;
    View view;                /* of the block */
    int64_t whole_group_size; /* with the repeats of a tiled case counted */
    TensorSet tensors;
    bool is_finite; /* every input is */

    /* Also what a += starts from, and what a right forward leaves for the backward. */
    Tensors inputs;
    Pool pool;
} CaseData;

/* With no tensors. */
CaseData case_data_describe(const Case *c, uint64_t conventions, const Settings *settings);

/* Allocates the inputs without filling them. False if memory runs out. */
bool case_data_open(CaseData *data, const Case *c, uint64_t conventions, const Settings *settings);
void case_data_close(CaseData *data);

/* Allocates tensors that last as long as the data. */
bool case_data_allocate(CaseData *data, TensorSet wanted, Tensors *tensors);

/* How many samples of the whole case this sample of the block stands for. */
int64_t sample_repeats(const CaseData *data, int64_t sample);

/* A large case is worked on in parts. They depend on its shape alone, and their sums are merged
 * in order, so no result depends on the number of threads. */
enum { MOST_PARTS = 32 };
int part_count(const CaseData *data);
int part_count_for(const CaseData *data, double work); /* in visits of an element */

/* Where a part begins, of `count` things. */
static inline int64_t part_start(int64_t count, int part, int parts) {
    return count * part / parts;
}

/* Whether rstd is 1 / max(sqrt(var), eps). */
static inline bool eps_is_floor(const CaseData *data) {
    return data->c.op == L2_NORM && (data->conventions & NC_EPS_AS_FLOOR);
}
