#include "faulty/faulty.h"

/* n - 1 for n. */
static float unbiased_variance(const Group *g) {
    return PLAIN.variance(g) * (float)g->size / fmaxf((float)g->size - 1, 1);
}

/* eps is added after the root. */
static float eps_outside_root(const Group *g) {
    return 1 / (sqrtf(g->var) + (float)g->n->eps);
}

/* The call's eps is ignored. */
static float fixed_eps(const Group *g) {
    return 1 / sqrtf(g->var + 1e-5F);
}

/* The statistics are treated as constants. */
static void no_dx_terms(const Group *g) {
    dx_from(g, 0, 0);
}

/* The mean is treated as a constant. */
static void no_mean_term(const Group *g) {
    dx_from(g, 0, mean_w_xhat(g));
}

/* RMSNorm has no mean, but its dx keeps LayerNorm's term for one. */
static void rms_mean_term(const Group *g) {
    dx_from(g, mean_w(g), mean_w_xhat(g));
}

/* dx is cleared and never computed. */
static void zero_dx(const Group *g) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = 0;
}

/* n for n - 1, where the unbiased variance is due. */
static float biased_running_variance(const Group *g) {
    return g->var;
}

/* RMSNorm's mean of the squares, where L2 norm has their sum. */
static float l2_divided(const Group *g) {
    return PLAIN.variance(g) / (float)g->size;
}

/* eps is added to the sum of squares, though it is declared to be a floor for the norm. */
static float no_floor(const Group *g) {
    return 1 / sqrtf(g->var + (float)g->n->eps);
}

/* The norm is differentiated even where eps has taken its place. */
static void term_under_floor(const Group *g) {
    dx_from(g, 0, mean_w_xhat(g));
}

/* The residual is never added. */
static void without_residual(Group *g) {
    PLAIN.load(g);
    FOR_EACH_ELEMENT (j, g)
        g->x[j] = (float)get(&g->n->x, element_of(g->n, g->index, j));
}

/* It is added to y instead. */
static void late_residual(const Group *g) {
    PLAIN.normalize(g);
    FOR_EACH_ELEMENT (j, g) {
        int64_t i = element_of(g->n, g->index, j);
        g->out[j] += (float)get(&g->n->residual, i);
        put(&g->n->sum, i, g->x[j] + get(&g->n->residual, i));
    }
}

/* dresidual is stored before dsum is added. */
static void dresidual_without_dsum(const Group *g, const Array *to) {
    Group early = *g;
    if (to == &g->n->dresidual) {
        early.out = g->beta; /* which a backward does not use */
        PLAIN.input_gradient(&early);
    }
    PLAIN.store(&early, to);
}

void add_formula_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/unbiased-variance", .steps.variance = unbiased_variance},
        /* The same at its hardest to see: an error of 0.065% in a y that is good to 0.4%. */
        {"faulty/unbiased-variance-bf16",
         {.variance = unbiased_variance},
         {.dtypes = NC_BF16,
          .conventions = NC_NO_SAVED_STATS,
          .cols_multiple = 768,
          .forward = steps_forward}},
        {"faulty/eps-outside-root", .steps.rstd = eps_outside_root},
        {"faulty/fixed-eps", .steps.rstd = fixed_eps},
        {"faulty/no-dx-terms", .steps.input_gradient = no_dx_terms},
        {"faulty/no-mean-term", .steps.input_gradient = no_mean_term},
        {"faulty/rms-mean-term", {.input_gradient = rms_mean_term}, {.ops = NC_RMS_NORM}},
        {"faulty/zero-dx", .steps.input_gradient = zero_dx},
        {"faulty/biased-running-variance",
         {.running_variance = biased_running_variance},
         {.ops = NC_BATCH_NORM, .accepts = NC_RUNNING_STATS}},
        {"faulty/late-residual",
         {.load = without_residual, .normalize = late_residual},
         {.accepts = NC_RESIDUAL, .forward = steps_forward}},
        {"faulty/no-residual", {.load = without_residual}, {.accepts = NC_RESIDUAL}},
        {"faulty/dresidual-without-dsum",
         {.store = dresidual_without_dsum},
         {.accepts = NC_DRESIDUAL}},
        {"faulty/l2-divided", {.variance = l2_divided}, {.ops = NC_L2_NORM}},
        {"faulty/no-floor",
         {.rstd = no_floor},
         {.ops = NC_L2_NORM, .conventions = NC_EPS_AS_FLOOR}},
        {"faulty/term-under-floor",
         {.input_gradient = term_under_floor},
         {.ops = NC_L2_NORM, .conventions = NC_EPS_AS_FLOOR}},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
