/* Correct host kernels, each with its own way of rounding. None may ever fail: they are the
 * evidence that the budget raises no false alarm. */
#include "correct/styles.h"

#include "stepwise/host.h"

enum { LANES = 32 };

/* Welford's update in each lane, and Chan's merge of the lanes. */
typedef struct {
    float count, mean, squares;
} Moments;

static Moments welford(const Group *g) {
    int64_t lanes = g->index % 2 ? 1 : LANES;
    Moments all = {0};
    for (int64_t lane = 0; lane < lanes && lane < g->size; lane++) {
        Moments m = {0};
        for (int64_t j = lane; j < g->size; j += lanes) {
            float delta = g->x[j] - m.mean;
            m.mean += delta / ++m.count;
            m.squares += delta * (g->x[j] - m.mean);
        }
        float delta = m.mean - all.mean;
        float share = m.count / (all.count + m.count);
        all.squares += m.squares + delta * delta * all.count * share;
        all.mean += delta * share;
        all.count += m.count;
    }
    return all;
}

static float welford_mean(const Group *g) {
    return welford(g).mean;
}

static float welford_variance(const Group *g) {
    return g->n->centered ? welford(g).squares / (float)g->size : PLAIN.variance(g);
}

/* A cascade ends with its smallest part, the last element say, and merges the rest into that. */
static float cascade_mean(const Group *g) {
    Group rest = *g;
    if (--rest.size < 1)
        return PLAIN.mean(g);
    float last = g->x[g->size - 1];
    return last + (welford(&rest).mean - last) * ((float)(g->size - 1) / (float)g->size);
}

static float tree_sum(const float *terms, int64_t count) {
    if (count < 2)
        return count ? terms[0] : 0;
    return tree_sum(terms, count / 2) + tree_sum(terms + count / 2, count - count / 2);
}

static float tree_mean(const Group *g) {
    return tree_sum(g->x, g->size) * (1 / (float)g->size);
}

static float tree_variance(const Group *g) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = (g->x[j] - g->mean) * (g->x[j] - g->mean);
    return tree_sum(g->out, g->size) * (1 / divisor(g));
}

/* As a GPU's rsqrt may be: a unit in the last place off, either way. */
static float rough_rstd(const Group *g) {
    return nextafterf((float)(1 / sqrt((double)(g->var + (float)g->n->eps))),
                      g->index % 2 ? 0 : INFINITY);
}

/* y = a * x + b. */
static void folded_normalize(const Group *g) {
    FOR_EACH_ELEMENT (j, g) {
        float scale = g->rstd * g->gamma[j];
        g->out[j] = scale * g->x[j] + (g->beta[j] - scale * g->mean);
    }
}

/* dx = a * dy + b * x + c, from sums of x itself. */
static void folded_gradient(const Group *g) {
    float sum_w = 0;
    float sum_w_x = 0;
    for (int64_t j = 0; !g->n->frozen && j < g->size; j++) {
        sum_w += g->dy[j] * g->gamma[j];
        sum_w_x += g->dy[j] * g->gamma[j] * g->x[j];
    }
    float b = (sum_w * g->mean - sum_w_x) * g->rstd * g->rstd * g->rstd / divisor(g);
    float c = -b * g->mean - (g->n->centered ? sum_w * g->rstd / (float)g->size : 0);
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = g->rstd * g->gamma[j] * g->dy[j] + b * g->x[j] + c;
}

static void folded_accumulate(const Group *g) {
    int64_t run = g->size / g->n->channels;
    for (int64_t first = 0; first < g->size; first += run) {
        float sum_dy = 0;
        float sum_dy_x = 0;
        for (int64_t j = first; j < first + run; j++) {
            sum_dy += g->dy[j];
            sum_dy_x += g->dy[j] * g->x[j];
        }
        g->dgamma[parameter(g, first)] += (sum_dy_x - sum_dy * g->mean) * g->rstd;
        g->dbeta[parameter(g, first)] += sum_dy;
    }
}

/* Atomic additions land in an order that differs from call to call. */
static int64_t arrival(const Group *g, int64_t j, uint64_t start) {
    const uint64_t prime = 2654435761U; /* above any size, so this is a permutation */
    return (int64_t)((start + (uint64_t)j * prime) % (uint64_t)g->size);
}

static uint64_t next_start(void) {
    static uint64_t calls;
    return calls++ * 40503;
}

static float atomic_mean(const Group *g) {
    uint64_t start = next_start();
    float sum = 0;
    FOR_EACH_ELEMENT (j, g)
        sum += g->x[arrival(g, j, start)] / (float)g->size;
    return sum;
}

static void atomic_accumulate(const Group *g) {
    uint64_t start = next_start();
    FOR_EACH_ELEMENT (turn, g) {
        int64_t j = arrival(g, turn, start);
        g->dgamma[parameter(g, j)] += g->dy[j] * xhat(g, j);
        g->dbeta[parameter(g, j)] += g->dy[j];
    }
}

/* They land on what dgamma and dbeta already hold. */
static void atomic_start_sums(Group *g) {
    PLAIN.start_sums(g);
    for (int64_t p = 0; p < g->n->groups * g->n->channels; p++) {
        g->dgamma[p] = (float)get(&g->n->dgamma, p);
        g->dbeta[p] = (float)get(&g->n->dbeta, p);
    }
}

static void atomic_store_sums(const Group *g) {
    Group storing = *g;
    storing.conventions = 0;
    PLAIN.store_sums(&storing);
}

/* The statistics and each product pass through x's dtype, as in eager 16-bit code. */
static float narrow(const Group *g, float value) {
    return (float)rounded_to(g->n->x.dtype, value);
}

static float narrow_mean(const Group *g) {
    return narrow(g, PLAIN.mean(g));
}

static float narrow_rstd(const Group *g) {
    float exact = PLAIN.rstd(g);
    return exact < 0x1p-14F || exact > 65504 ? exact : narrow(g, exact);
}

static void narrow_normalize(const Group *g) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = narrow(g, narrow(g, xhat(g, j)) * g->gamma[j]) + g->beta[j];
}

static void narrow_accumulate(const Group *g) {
    FOR_EACH_ELEMENT (j, g) {
        g->dgamma[parameter(g, j)] += g->dy[j] * narrow(g, xhat(g, j));
        g->dbeta[parameter(g, j)] += g->dy[j];
    }
}

/* Cancellation may leave less than zero. A NaN stays. */
static float clamped(float variance) {
    return variance < 0 ? 0 : variance;
}

static float one_pass_variance(const Group *g) {
    return clamped(squares_about(g, 0) / divisor(g) - g->mean * g->mean);
}

/* One pass over x - x[0]. */
static float shifted_sum(const Group *g) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = g->x[j] - g->x[0];
    return tree_sum(g->out, g->size) / (float)g->size;
}

static float shifted_mean(const Group *g) {
    return g->size ? g->x[0] + shifted_sum(g) : NAN;
}

static float shifted_variance(const Group *g) {
    if (!g->n->centered || !g->size)
        return PLAIN.variance(g);
    float mean = shifted_sum(g);
    return clamped(squares_about(g, g->x[0]) / divisor(g) - mean * mean);
}

/* Random bits are added to those that bf16 drops. */
static void stochastic_store(const Group *g, const Array *to) {
    for (int64_t j = 0; to->dtype == NC_BF16 && j < g->size; j++)
        g->out[j] = stochastic_bf16(g->out[j], 16);
    PLAIN.store(g, to);
}

#define ALL_CALLS .ops = EVERY_OP, .accepts = EVERY_CALL

/* Between them the styles also declare every convention. */
NC_SUBJECTS(r) {
    static const int64_t WIDTHS[] = {128, 768, 4096, 0};
    static const int64_t CHANNELS[] = {48, 320, 1280, 0};
    static const int64_t GROUPS[] = {16, 32, 0};
    static const Variation STYLES[] = {
        {"style/serial", .declares = {ALL_CALLS, .conventions = NC_DETERMINISTIC}},
        {"style/welford",
         {.mean = welford_mean, .variance = welford_variance},
         {ALL_CALLS, .conventions = NC_NO_SAVED_STATS}},
        {"style/cascade", {.mean = cascade_mean}, {ALL_CALLS, .conventions = NC_NO_BETA}},
        {"style/tree",
         {.mean = tree_mean, .variance = tree_variance, .rstd = rough_rstd},
         {ALL_CALLS, .conventions = NC_ZERO_CENTERED_GAMMA}},
        {"style/folded",
         {.normalize = folded_normalize,
          .accumulate = folded_accumulate,
          .input_gradient = folded_gradient},
         {ALL_CALLS, .conventions = NC_F32_PARAMS}},
        {"style/atomics",
         {.mean = atomic_mean,
          .start_sums = atomic_start_sums,
          .accumulate = atomic_accumulate,
          .store_sums = atomic_store_sums},
         {ALL_CALLS, .conventions = NC_ADDS_TO_DX | NC_ADDS_TO_DPARAMS}},
        {"style/narrow",
         {.mean = narrow_mean,
          .rstd = narrow_rstd,
          .normalize = narrow_normalize,
          .accumulate = narrow_accumulate},
         {ALL_CALLS, .conventions = NC_NARROW_INTERMEDIATES}},
        {"style/one-pass",
         {.variance = one_pass_variance},
         {ALL_CALLS, .conventions = NC_ONE_PASS_VARIANCE}},
        {"style/no-affine", .declares = {ALL_CALLS, .conventions = NC_NO_AFFINE, .eps = 1e-6}},
        {"style/floor", .declares = {.ops = NC_L2_NORM | NC_RMS_NORM,
                                     .accepts = EVERY_CALL,
                                     .conventions = NC_EPS_AS_FLOOR}},
        {"style/shifted",
         {.mean = shifted_mean, .variance = shifted_variance},
         {ALL_CALLS, .conventions = NC_SHIFTED_VARIANCE}},
        {"style/stochastic",
         {.store = stochastic_store},
         {ALL_CALLS, .dtypes = NC_F32 | NC_BF16, .conventions = NC_STOCHASTIC_ROUNDING}},
        {"style/invariant", .declares = {ALL_CALLS, .conventions = NC_BATCH_INVARIANT}},
        {"style/listed",
         .declares = {ALL_CALLS, .cols = WIDTHS, .channels = CHANNELS, .groups = GROUPS}},
    };
    add_variations(r, STYLES, sizeof STYLES);
    add_fused_styles(r);
}
