#include "faulty/faulty.h"

/* gamma[row] for gamma[col]. */
static void gamma_by_sample(Group *g) {
    PLAIN.load(g);
    FOR_EACH_ELEMENT (j, g)
        g->gamma[j] = (float)get(&g->n->gamma, g->index % g->size);
}

/* mean[group] for mean[sample * groups + group]. */
static void first_sample_statistics(Group *g) {
    g->mean = (float)get(&g->n->mean, g->index % g->n->groups);
    g->rstd = (float)get(&g->n->rstd, g->index % g->n->groups);
}

/* The backward takes (B, S, H) for B rows, as if it had been flattened to two axes. */
static void flattened_rows(const nc_call *call, Norm *n) {
    *n = norm_of(call);
    if (call->dy.data && call->axis > 0)
        n->count = call->x.shape[0];
}

/* dy is walked in x's order. */
static void one_layout(const nc_call *call, Norm *n) {
    *n = norm_of(call);
    n->dy = n->x;
    n->dy.data = call->dy.data;
}

/* x is read as if it were dense. */
static void dense_x(const nc_call *call, Norm *n) {
    *n = norm_of(call);
    n->x.dense = true;
}

/* Whole vectors are loaded whenever the width allows. Such a load drops the address's low bits. */
static void vectors_by_shape(const nc_call *call, Norm *n) {
    *n = norm_of(call);
    if (call->cols % 8 == 0)
        n->x.data = (char *)n->x.data - (uintptr_t)n->x.data % 16;
}

static void load_row_at(Group *g, int64_t start) {
    PLAIN.load(g);
    FOR_EACH_ELEMENT (j, g)
        g->x[j] = (float)get(&g->n->x, start + j);
}

/* The row's offset is an int. */
static void int32_offset(Group *g) {
    load_row_at(g, (int32_t)(uint32_t)(g->index * g->size));
}

/* The row's offset is an unsigned. */
static void uint32_offset(Group *g) {
    load_row_at(g, (uint32_t)(g->index * g->size));
}

void add_index_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/gamma-by-sample", .steps.load = gamma_by_sample},
        {"faulty/first-sample-statistics",
         {.load_statistics = first_sample_statistics},
         {.ops = NC_GROUP_NORM}},
        {"faulty/flattened-rows", .steps.read_call = flattened_rows},
        {"faulty/one-layout",
         {.read_call = one_layout},
         {.ops = NC_GROUP_NORM, .accepts = NC_CHANNELS_LAST | NC_MIXED_LAYOUTS}},
        {"faulty/ignored-stride", {.read_call = dense_x}, {.accepts = NC_STRIDED}},
        {"faulty/vectors-by-shape", {.read_call = vectors_by_shape}, {.accepts = NC_UNALIGNED}},
        {"faulty/int32-offset", {.load = int32_offset}, {.forward = steps_forward}},
        {"faulty/uint32-offset", {.load = uint32_offset}, {.forward = steps_forward}},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
