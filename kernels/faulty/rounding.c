/* Small errors that are easily taken for one another, and for a narrow accumulator. */
#include <math.h>

#include "faulty/faulty.h"

/* The hardware's estimate of the root is used as it is, with 12 good bits. */
static float rough_root(const Group *g) {
    return bits_float(float_bits(PLAIN.rstd(g)) & 0xfffff000);
}

/* The sums are wide, but var + eps is cast to f16. */
static float f16_variance(const Group *g) {
    return 1 / sqrtf((float)rounded_to(NC_F16, g->var + (float)g->n->eps));
}

/* Stochastic rounding, which is right only if it is declared. */
static void random_store(const Group *g, const Array *to) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = stochastic_bf16(g->out[j], 16);
    PLAIN.store(g, to);
}

/* It is declared, but the random number is one bit short. */
static void short_noise(const Group *g, const Array *to) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = stochastic_bf16(g->out[j], 15);
    PLAIN.store(g, to);
}

/* One pass about the first element, which is right only if it is declared. */
static float shifted_variance(const Group *g) {
    double sum = 0;
    FOR_EACH_ELEMENT (j, g)
        sum += g->x[j] - g->x[0];
    float shift = (float)sum / (float)g->size;
    float variance = squares_about(g, g->x[0]) / (float)g->size - shift * shift;
    return variance < 0 ? 0 : variance;
}

/* A large batch sums each row in two halves. */
static float split_in_large_batches(const Group *g) {
    if (g->n->count < 256)
        return PLAIN.variance(g);
    Group first = *g;
    Group second = *g;
    first.size /= 2;
    second.x += first.size;
    second.size -= first.size;
    return (squares_about(&first, g->mean) + squares_about(&second, g->mean)) / (float)g->size;
}

void add_rounding_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/rough-root",
         {.rstd = rough_root},
         {.dtypes = NC_BF16, .conventions = NC_NO_SAVED_STATS}},
        {"faulty/f16-variance", {.rstd = f16_variance}, {.dtypes = NC_F16}},
        {"faulty/random-store", {.store = random_store}, {.dtypes = NC_BF16}},
        {"faulty/short-noise",
         {.store = short_noise},
         {.dtypes = NC_BF16, .conventions = NC_STOCHASTIC_ROUNDING}},
        {"faulty/shifted-variance", .steps.variance = shifted_variance},
        {"faulty/split-rows",
         {.variance = split_in_large_batches},
         {.ops = NC_RMS_NORM, .conventions = NC_BATCH_INVARIANT}},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
