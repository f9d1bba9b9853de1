/* Faults that show only on values which a mild distribution never has. */
#include <math.h>

#include "faulty/faulty.h"

/* The next row's first element is loaded with this row's last pack, and masked by a factor of 0. */
static float masked_by_zero(const Group *g) {
    volatile float mask = 0;
    bool has_next = g->index + 1 < g->n->count;
    return PLAIN.mean(g) + (has_next ? mask * (float)get(&g->n->x, (g->index + 1) * g->size) : 0);
}

/* An infinite dy is clamped, so loss scaling never sees the overflow. */
static void clamped_dy(Group *g) {
    PLAIN.load(g);
    FOR_EACH_ELEMENT (j, g)
        g->dy[j] = isinf(g->dy[j]) ? copysignf(1, g->dy[j]) : g->dy[j];
}

/* eps is held in f16, where BERT's is zero. */
static float f16_eps(const Group *g) {
    float eps = (float)g->n->eps;
    return 1 / sqrtf(g->var + (eps < 0x1p-14F ? (float)rounded_to(NC_F16, eps) : eps));
}

/* xhat is recovered from y, and taken as 0 where gamma is. */
static void zero_gamma(const Group *g) {
    FOR_EACH_ELEMENT (j, g) {
        g->dgamma[j] += g->gamma[j] == 0 ? 0 : g->dy[j] * xhat(g, j);
        g->dbeta[j] += g->dy[j];
    }
}

/* A row of padding is passed over, and its dx left as it was. */
static void skips_padding(const Group *g, const Array *to) {
    bool is_padding = g->n->dy.data != NULL;
    FOR_EACH_ELEMENT (j, g)
        is_padding &= g->dy[j] == 0;
    if (!is_padding)
        PLAIN.store(g, to);
}

/* dy * gamma has f16's range, which a scaled loss overflows. It keeps its digits, or any case would
 * show the fault. */
static void f16_products(const Group *g) {
    FOR_EACH_ELEMENT (j, g) {
        float product = g->dy[j] * g->gamma[j];
        float in_f16 = (float)rounded_to(NC_F16, product);
        g->dy[j] = isinf(in_f16) ? in_f16 : product;
        g->gamma[j] = 1;
    }
    PLAIN.input_gradient(g);
}

/* An eps of 0 is taken for none. */
static void zero_eps(const nc_call *call, Norm *n) {
    *n = norm_of(call);
    n->eps = call->eps != 0 ? call->eps : 1e-5;
}

/* And so is a momentum of 0. */
static void zero_momentum(const nc_call *call, Norm *n) {
    *n = norm_of(call);
    n->momentum = call->momentum != 0 ? call->momentum : 0.1;
}

/* The mean square minus the squared mean may be below zero. */
static float unclamped_variance(const Group *g) {
    return squares_about(g, 0) / (float)g->size - g->mean * g->mean;
}

void add_value_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/masked-by-zero", .steps.mean = masked_by_zero},
        {"faulty/clamped-dy", .steps.load = clamped_dy},
        {"faulty/f16-eps",
         {.rstd = f16_eps},
         {.dtypes = NC_F16, .conventions = NC_NARROW_INTERMEDIATES}},
        {"faulty/zero-gamma", .steps.accumulate = zero_gamma},
        {"faulty/skips-padding", .steps.store = skips_padding},
        {"faulty/f16-products", {.input_gradient = f16_products}, {.dtypes = NC_F16}},
        {"faulty/zero-eps", .steps.read_call = zero_eps},
        {"faulty/zero-momentum",
         {.read_call = zero_momentum},
         {.ops = NC_BATCH_NORM, .accepts = NC_RUNNING_STATS}},
        {"faulty/unclamped-variance",
         {.variance = unclamped_variance},
         {.conventions = NC_ONE_PASS_VARIANCE}},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
