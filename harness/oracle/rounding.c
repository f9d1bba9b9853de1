#include "oracle/rounding.h"

/* Tiled data meets the same roundings again and again. This is paid for up to here, which is twice
 * the rows of the largest case in the huge suite. */
static const double TILED_CHAIN = 0x1p19;

Precision precision_of(Dtype dtype, uint64_t conventions) {
    const DtypeInfo *format = &DTYPES[dtype];
    Precision p = {.format = format, .one_pass = conventions & NC_ONE_PASS_VARIANCE};
    p.u = dtype == F64 ? 0x1p-52 : 0x1p-24; /* f64 pays twice: once for the reference */
    p.narrow =
        (conventions & NC_NARROW_INTERMEDIATES) && format->size == 2 ? 2 * format->roundoff : 0;
    p.few = 4 * p.u + p.narrow;
    p.flushed = dtype == F64 ? 0x1p-1022 : 0x1p-126;
    p.tiny = p.flushed + p.narrow * format->least;
    return p;
}

/* Independent roundings grow like the root of their number. */
static double scattered(double terms) {
    return 4 + 2 * sqrt(MIN(terms, LONGEST_CHAIN));
}

/* Each period of tiled data adds the same error, of about sqrt(period) roundings. */
static double periodic(Chain chain) {
    return chain.distinct < chain.terms ? 2 * MIN(chain.terms, TILED_CHAIN) / sqrt(chain.distinct)
                                        : 0;
}

double sum_error(Sum sum, Chain chain, double u) {
    /* Roundings lean one way, and so grow like their number, where the terms are alike, */
    double alike = sum.total * sum.total / MAX(chain.terms * sum.squares, 1e-300);
    /* or where one term swallows the others. */
    double peaked = sum.squares / MAX(sum.size * sum.size, 1e-300);
    double leaning = MIN(chain.terms, LONGEST_CHAIN) * (alike / 2 + peaked);
    return u * ((scattered(chain.terms) + leaning) * sum.size + periodic(chain) * fabs(sum.total));
}

static double error_of(const Group *g, Sum sum) {
    return sum_error(sum, (Chain){g->n, (double)g->size}, g->precision.u);
}

/* Any later use of x + residual may see it rounded or not. Returns the mean of e_x, and that of
 * its effect on the squares. */
static void budget_residual(Group *g, double *on_mean, double *on_var) {
    const Precision *p = &g->precision;
    for (int64_t i = 0; i < g->size; i++) {
        g->e_x[i] = fabs(round_to(g->x[i], p->format) - g->x[i]) + p->u * fabs(g->x[i]);
        g->terms[i] = (2 * fabs(g->x[i] - g->mean) + g->e_x[i]) * g->e_x[i];
    }
    *on_mean = group_total(g, g->e_x, NULL) / g->n;
    *on_var = group_total(g, g->terms, NULL) / g->n;
}

VECTORIZED void budget_statistics(Group *g) {
    const Precision *p = &g->precision;
    double mean = g->mean;
    double padded = g->var + g->eps;
    double on_mean = 0;
    double on_var = 0;
    if (g->problem->tensors & TENSOR(RESIDUAL))
        budget_residual(g, &on_mean, &on_var);

    double e_mean = (p->u + p->narrow) * fabs(mean) + p->tiny;
    double e_var = 2 * p->few * padded + 2 * p->tiny; /* eps is rounded too */
    if (!g->frozen) {
        Sum squares = group_squared_deviations(g, ALL_THREE);
        /* Chan's merge into a small part that holds an outlier rounds three times at its size. */
        double merging = 3 * p->u * sqrt(squares.squares / MAX(squares.total, 1e-300));
        if (g->centered)
            e_mean += fmax(error_of(g, group_sum(g, g->x)) / g->n, merging) + on_mean;
        e_var += error_of(g, squares) / g->n + on_var;
        e_var += p->u * scattered(g->n) * fabs(mean) * sqrt(g->var); /* Welford's mean moves */
        if (p->one_pass && g->centered)
            e_var += error_of(g, group_dot(g, g->x, g->x)) / g->n +
                     p->few * (g->var + 2 * mean * mean) + 2 * fabs(mean) * e_mean;
    }
    g->e_mean = e_mean;
    /* A wrong mean can only raise the variance, so one-pass cancellation still shows. */
    g->e_var = e_var + (g->frozen ? 0 : e_mean * e_mean);

    /* Not linearized, as e_var can exceed var. `few` covers an rsqrt that is off by 2 ulp. */
    double least = p->one_pass ? 0 : MAX(g->eps * (1 - 2 * p->few) - 2 * p->tiny, 0);
    double above = sqrt(padded / MAX(padded - e_var, least)) - 1;
    double below = 1 - sqrt(padded / (padded + g->e_var));
    g->rel = MAX(above, below) + p->few + p->tiny / g->rstd;
}

VECTORIZED void budget_xhat(Group *g) {
    Precision p = g->precision;
    double rel = g->rel;
    double most_rstd = g->rstd * (1 + rel);
    double of_mean = p.few * fabs(g->mean) + g->e_mean;
    const double *e_x = g->problem->tensors & TENSOR(RESIDUAL) ? g->e_x : NULL;
    double *restrict e_xhat = g->e_xhat;
    for (int64_t i = 0; i < g->size; i++) /* y = a * x + b rounds at the size of x itself */
        e_xhat[i] = most_rstd * (p.few * fabs(g->x[i]) + of_mean + (e_x ? e_x[i] : 0)) +
                    fabs(g->xhat[i]) * rel + p.tiny;
}

VECTORIZED void budget_normalize(Group *g) {
    budget_xhat(g);
    const Group own = *g;
    double unit = unit_of(g);
    double *restrict e_y = g->e_y;
    for (int64_t i = 0; i < own.size; i++)
        e_y[i] = budget_affine(&own, i, scale_size(own.gamma[i], unit), own.beta[i]);
}

void budget_forward(Group *g) {
    budget_statistics(g);
    budget_normalize(g);
}

/* Kernels take the sum of t * xhat directly, or as rstd * (sum of t * x - mean * sum of t). */
static double dot_error(Sum direct, Sum with_x, Sum with_mean, Chain chain, double u) {
    double as_is = sum_error(direct, chain, u);
    double split = sum_error(with_x, chain, u) + sum_error(with_mean, chain, u);
    return MAX(as_is, split);
}

static Sum scaled(Sum sum, double by) {
    return (Sum){sum.total * by, sum.size * fabs(by), sum.squares * by * by};
}

VECTORIZED void budget_dx(Group *g) {
    Precision p = g->precision;
    double unit = unit_of(g);
    double lost = p.tiny + p.flushed * g->rstd;
    double *restrict e_dx = g->e_dx; /* holds w's error until the last loop */
    double *restrict terms = g->terms;
#pragma omp simd
    for (int64_t i = 0; i < g->size; i++) {
        e_dx[i] = p.few * fabs(g->dy[i]) * scale_size(g->gamma[i], unit) + p.tiny;
        terms[i] = fabs(g->w[i]) * g->e_xhat[i] + e_dx[i] * fabs(g->xhat[i]) + lost;
    }
    double e_mean_w = 0;
    double e_mean_w_xhat = 0;
    if (!g->frozen) {
        double carried = group_total(g, g->terms, NULL);
        Sum w = group_sum(g, g->w);
        Sum direct = group_dot(g, g->w, g->xhat);
        Sum with_x = scaled(group_dot(g, g->w, g->x), g->rstd);
        Chain chain = {g->n, (double)g->size};
        e_mean_w_xhat =
            (dot_error(direct, with_x, scaled(w, g->mean * g->rstd), chain, p.u) + carried) / g->n;
        if (g->centered)
            e_mean_w = (error_of(g, w) + group_total(g, e_dx, NULL)) / g->n;
    }
    double rel = g->rel;
    double most_rstd = g->rstd * (1 + rel);
    double of_mean_w = e_mean_w + p.few * fabs(g->mean_w);
    double slope = fabs(g->mean_w_xhat);
    for (int64_t i = 0; i < g->size; i++) {
        double xhat = fabs(g->xhat[i]);
        double inner = e_dx[i] + of_mean_w + (xhat + g->e_xhat[i]) * e_mean_w_xhat +
                       slope * (g->e_xhat[i] + p.few * xhat);
        e_dx[i] = most_rstd * inner + fabs(g->dx[i]) * (rel + p.few) + p.tiny;
    }
}

VECTORIZED void budget_dgamma_add(const Group *g, const DgammaTerms *terms) {
    Precision p = g->precision;
    double rstd = g->rstd;
    double shift = g->mean * rstd;
    double *t = g->terms;
    for (int64_t i = 0; i < g->size; i++)
        t[i] = g->dy[i] * g->x[i] * rstd;
    parameter_sums_add(&terms->with_x, g, t);
    for (int64_t i = 0; i < g->size; i++)
        t[i] = g->dy[i] * shift;
    parameter_sums_add(&terms->with_mean, g, t);
    for (int64_t i = 0; i < g->size; i++)
        t[i] =
            fabs(g->dy[i]) * (g->e_xhat[i] + p.few * fabs(g->xhat[i])) + p.tiny + p.flushed * rstd;
    parameter_sums_add(&terms->carried, g, t);
}

double budget_dgamma(const DgammaTerms *terms, Sum dgamma, int64_t param, Chain chain, double u) {
    return dot_error(dgamma, parameter_sum(&terms->with_x, param),
                     parameter_sum(&terms->with_mean, param), chain, u) +
           terms->carried.total[param];
}

double budget_after_adding(double value, double error, double addend, Chain chain, double u,
                           const DtypeInfo *format) {
    /* The gradient may be stored first and added after, or added term by term. */
    return error + half_ulp(fabs(value) + error, format) +
           u * (scattered(chain.terms) + periodic(chain)) * fabs(addend);
}
