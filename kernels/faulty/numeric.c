#include "faulty/faulty.h"

/* The mean square minus the squared mean. */
static float one_pass_variance(const Group *g) {
    float variance = squares_about(g, 0) / (float)g->size - g->mean * g->mean;
    return variance < 0 ? 0 : variance;
}

/* The squares are summed in f16. */
static float f16_squares(const Group *g) {
    float sum = 0;
    FOR_EACH_ELEMENT (j, g)
        sum = (float)rounded_to(NC_F16, sum + (g->x[j] - g->mean) * (g->x[j] - g->mean));
    return sum / (float)g->size;
}

/* An empty partial sum is merged in, and the term that should vanish overflows before it meets its
 * weight of zero. */
static float infinite_merge(const Group *g) {
    volatile float weight = 0;
    float delta = g->mean * g->mean;
    return PLAIN.variance(g) + delta * delta * weight;
}

/* dgamma is summed in bf16. */
static void bf16_dgamma(const Group *g) {
    PLAIN.accumulate(g);
    FOR_EACH_ELEMENT (j, g)
        g->dgamma[j] = (float)rounded_to(NC_BF16, g->dgamma[j]);
}

/* The path for very many rows sums them 32 at a time, and stores each part in x's dtype. */
static void narrow_partials_start(Group *g) {
    size_t bytes = 4 * sizeof(float) * (size_t)g->size; /* the totals, and then the parts */
    g->dgamma = memset(g->call->scratch(g->call, bytes), 0, bytes);
    g->dbeta = g->dgamma + g->size;
}

static void narrow_partials(const Group *g) {
    Group part = *g;
    bool tall = g->n->count > 65536;
    part.dgamma += tall * 2 * g->size;
    part.dbeta += tall * 2 * g->size;
    PLAIN.accumulate(&part);
    if (!tall || (g->index % 32 < 31 && g->index + 1 < g->n->count))
        return;
    for (int64_t j = 0; j < 2 * g->size; j++) {
        g->dgamma[j] += (float)rounded_to(g->n->x.dtype, part.dgamma[j]);
        part.dgamma[j] = 0;
    }
}

/* xhat is rounded before gamma is applied, which is right only if it is declared. */
static void narrow_xhat(const Group *g) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = (float)rounded_to(g->n->x.dtype, xhat(g, j)) * g->gamma[j] + g->beta[j];
}

/* bf16 is made by dropping the low bits. */
static void truncating_store(const Group *g, const Array *to) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = bits_float(float_bits(g->out[j]) & 0xffff0000);
    PLAIN.store(g, to);
}

/* The sum is held in x's dtype, though the residual stream is f32. */
static void rounded_sum(Group *g) {
    PLAIN.load(g);
    FOR_EACH_ELEMENT (j, g)
        g->x[j] = (float)rounded_to(g->n->x.dtype, g->x[j]);
}

void add_numeric_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/one-pass-variance", .steps.variance = one_pass_variance},
        {"faulty/f16-squares", {.variance = f16_squares}, {.ops = NC_RMS_NORM, .dtypes = NC_F16}},
        {"faulty/infinite-merge", {.variance = infinite_merge}, {.dtypes = NC_F32}},
        {"faulty/bf16-dgamma", {.accumulate = bf16_dgamma}, {.dtypes = NC_BF16}},
        {"faulty/narrow-partials",
         {.start_sums = narrow_partials_start, .accumulate = narrow_partials},
         {.ops = NC_LAYER_NORM | NC_RMS_NORM}},
        {"faulty/narrow-xhat", .steps.normalize = narrow_xhat},
        {"faulty/truncating-store", {.store = truncating_store}, {.dtypes = NC_BF16}},
        {"faulty/rounded-sum",
         {.load = rounded_sum},
         {.ops = NC_RMS_NORM, .accepts = NC_F32_RESIDUAL}},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
