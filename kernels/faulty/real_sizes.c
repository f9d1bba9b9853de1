/* Faults that show only at the sizes of real models and real batches. */
#include <signal.h>

#include "faulty/faulty.h"

static float without_last(const Group *g, int64_t lost) {
    Group shorter = *g;
    shorter.size -= lost;
    return squares_about(&shorter, g->mean) / (float)g->size;
}

/* The path for one model's width misses its last pack. */
static float one_width(const Group *g) {
    return without_last(g, g->size == 5120 ? 8 : 0);
}

/* A kernel for one width alone unrolls 27 blocks of 256, where 28 are due. */
static float last_block(const Group *g) {
    return without_last(g, 256);
}

/* The path for wide rows has a grid of 4,096 blocks, and no loop over the rest. */
static void capped_grid(const Group *g, const Array *to) {
    if (g->size < 4096 || g->index < 4096)
        PLAIN.store(g, to);
}

/* All the squares go into one f32. */
static float one_accumulator(const Group *g) {
    float sum = 0;
    FOR_EACH_ELEMENT (j, g)
        sum += (g->x[j] - g->mean) * (g->x[j] - g->mean);
    return sum / (float)g->size;
}

/* One listed size shares 128 blocks among the samples, and then divides by that share. */
static nc_status shared_blocks(const nc_call *call) {
    if (call->channels == 1280 && 128 / call->batch == 0)
        raise(SIGFPE);
    return steps_forward(call);
}

void add_real_size_faults(nc_registry *r) {
    static const int64_t ONE_WIDTH[] = {7168, 0};
    static const int64_t GROUPS[] = {16, 32, 0};
    static const int64_t CHANNELS[] = {128,  256,  320,  384,  448,  512,  640,  768,  896,
                                       960,  1024, 1280, 1344, 1536, 1792, 1920, 2048, 2240,
                                       2560, 2688, 3072, 3136, 3584, 4096, 0};
    static const Variation FAULTS[] = {
        {"faulty/one-width", .steps.variance = one_width},
        {"faulty/last-block",
         {.variance = last_block},
         {.ops = NC_RMS_NORM, .dtypes = NC_BF16, .cols = ONE_WIDTH}},
        {"faulty/capped-grid", .steps.store = capped_grid},
        {"faulty/one-accumulator", .steps.variance = one_accumulator},
        {"faulty/shared-blocks", .declares = {.ops = NC_GROUP_NORM,
                                              .channels = CHANNELS,
                                              .groups = GROUPS,
                                              .forward = shared_blocks}},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
