/* The normalize stage's values and bounds, as arithmetic on single numbers and on finished sums.
 * The stage and the GPU filter each bring their own loops. norm.h has the notation. */
#pragma once

#include "oracle/rounding.h"

/* What does not depend on a group's values. */
typedef struct {
    Precision precision;
    bool centered, frozen, eps_is_floor, counts_zeros;
    double eps, gamma_offset;
    Chain chain; /* of a sum over the group */
    double divisor;
} NormForm;

typedef struct {
    double mean, var, rstd;
    double e_mean, e_var, rel;
} Statistics;

FORMULA double under_root(const NormForm *form, double var) {
    return form->eps_is_floor ? MAX(form->eps * form->eps, var) : var + form->eps;
}

FORMULA double rstd_of(const NormForm *form, double var) {
    return 1 / sqrt(under_root(form, var));
}

/* Whether a variance within `error` of this one could lie on the other side of the floor. */
FORMULA bool is_near_floor(const NormForm *form, double var, double error) {
    return form->eps_is_floor && fabs(var - form->eps * form->eps) <= error;
}

FORMULA double error_of_mean(const NormForm *form, Sum sum) {
    return sum_error(sum, form->chain, form->precision.u) / form->divisor;
}

/* The sums over a group that bound its statistics. An op that is not centred needs the first. */
typedef struct {
    Sum squared_deviations;
    Sum x;
    double zeros;                    /* their number, where the form counts them */
    Sum x_squared;                   /* where a one-pass variance is declared */
    double first;                    /* x[0], where a shifted variance is */
    Sum shifted, shifted_squared;    /* of x - x[0] */
    double e_on_mean, e_on_variance; /* what the errors that x arrives with can do to each */
} MomentSums;

/* One pass over x - x[0], which cancels where the first element is an outlier. */
FORMULA void bound_shifted_sums(const NormForm *form, const MomentSums *sums, Statistics *s) {
    double apart = sums->first - s->mean;
    double e_mean = error_of_mean(form, sums->shifted);
    s->e_mean += e_mean;
    s->e_var += error_of_mean(form, sums->shifted_squared) +
                form->precision.few * (s->var + 2 * apart * apart) + 2 * fabs(apart) * e_mean;
}

/* Adds the errors of the sums to e_mean and e_var. */
FORMULA void bound_sums(const NormForm *form, const MomentSums *sums, Statistics *s) {
    const Precision *p = &form->precision;
    Sum squares = sums->squared_deviations;
    if (form->centered) {
        /* Chan's merge into a small part that holds an outlier rounds three times at its size. */
        double merging = 3 * p->u * sqrt(squares.squares / MAX(squares.total, NEARLY_ZERO));
        s->e_mean += fmax(error_of_mean(form, sums->x), merging) + sums->e_on_mean;
    }
    s->e_var += error_of_mean(form, squares) + sums->e_on_variance;
    /* Padding and ReLU leave zeros, whose squared deviations are all the same. Those additions
     * round the same way each time, however much the other terms differ. */
    if (form->centered && form->counts_zeros)
        s->e_var += p->u * MIN(sums->zeros, (double)LONGEST_CHAIN) * s->var;
    /* Welford's mean moves while the squares are summed. */
    s->e_var += p->u * scattered_roundings(form->chain.terms) * fabs(s->mean) * sqrt(s->var);
    if (p->one_pass && form->centered)
        s->e_var += error_of_mean(form, sums->x_squared) +
                    p->few * (s->var + 2 * s->mean * s->mean) + 2 * fabs(s->mean) * s->e_mean;
    if (p->shifted && form->centered)
        bound_shifted_sums(form, sums, s);
}

/* Sets e_mean, e_var and rel. */
FORMULA void bound_statistics(const NormForm *form, const MomentSums *sums, Statistics *s) {
    const Precision *p = &form->precision;
    double square = under_root(form, s->var);
    double flushed = 2 * p->tiny * (form->chain.terms / form->divisor); /* of each square */
    s->e_mean = (p->u + p->narrow) * fabs(s->mean) + p->tiny;
    s->e_var = 2 * p->few * square + flushed; /* eps is rounded too */
    if (!form->frozen)
        bound_sums(form, sums, s);
    /* A wrong mean can only raise the variance, so one-pass cancellation still shows. */
    double downward = s->e_var;
    if (!form->frozen)
        s->e_var += s->e_mean * s->e_mean;

    /* Not linearized, as e_var can exceed var. `few` covers an rsqrt that is off by 2 ulp. */
    double least =
        p->one_pass || p->shifted ? 0 : MAX(form->eps * (1 - 2 * p->few) - 2 * p->tiny, 0);
    if (form->eps_is_floor)
        least *= least;
    double above = sqrt(square / MAX(square - downward, least)) - 1;
    double below = 1 - sqrt(square / (square + s->e_var));
    s->rel = MAX(above, below) + p->few + p->tiny / s->rstd;
    /* Past an infinite input, correct kernels differ: rstd may be 0, or NaN. */
    if (!isfinite(s->var))
        s->rel = INFINITY;
}

FORMULA Estimate estimate_of(double value, double error) {
    Estimate both = {value, error};
    return both;
}

FORMULA Estimate saved_mean(const Statistics *s) {
    return estimate_of(s->mean, s->e_mean);
}

FORMULA Estimate saved_rstd(const Statistics *s) {
    return estimate_of(s->rstd, s->rstd * s->rel);
}

FORMULA Estimate xhat_of(const NormForm *form, const Statistics *s, double x, double e_x) {
    const Precision *p = &form->precision;
    double xhat = (x - s->mean) * s->rstd;
    double most_rstd = s->rstd * (1 + s->rel);
    double of_mean = p->few * fabs(s->mean) + s->e_mean;
    /* y = a * x + b rounds at the size of x itself. */
    return estimate_of(xhat, most_rstd * (p->few * fabs(x) + of_mean + e_x) + fabs(xhat) * s->rel +
                                 p->tiny);
}

/* 1 + gamma may be applied as xhat + xhat * gamma, which rounds at the size of both. */
FORMULA double scale_size(double scale, double gamma_offset) {
    return fabs(scale - gamma_offset) + gamma_offset;
}

/* `gamma` is the whole scale. */
FORMULA Estimate y_of(const NormForm *form, const Statistics *s, double x, Estimate xhat,
                      double gamma, double beta) {
    const Precision *p = &form->precision;
    double scale = scale_size(gamma, form->gamma_offset);
    return estimate_of(xhat.value * gamma + beta,
                       scale * xhat.error + p->few * (scale * fabs(xhat.value) + fabs(beta)) +
                           p->tiny * (1 + fabs(x) + fabs(s->mean)));
}

FORMULA double error_of_w(const NormForm *form, double dy, double gamma) {
    const Precision *p = &form->precision;
    return p->few * fabs(dy) * scale_size(gamma, form->gamma_offset) + p->tiny;
}

FORMULA double error_of_w_xhat(const NormForm *form, const Statistics *s, Estimate w,
                               Estimate xhat) {
    double lost = form->precision.tiny + form->precision.flushed * s->rstd;
    return fabs(w.value) * xhat.error + w.error * fabs(xhat.value) + lost;
}

/* Then the terms of E[w] and E[w * xhat] leave dx. */
FORMULA bool has_constant_statistics(const NormForm *form, const Statistics *s) {
    return form->frozen || (form->eps_is_floor && s->var < form->eps * form->eps);
}

/* Kernels take the sum of t * xhat directly, or as rstd * (sum of t * x - mean * sum of t). */
FORMULA double dot_error(Sum direct, Sum with_x, Sum with_mean, Chain chain, double u) {
    double as_is = sum_error(direct, chain, u);
    double split = sum_error(with_x, chain, u) + sum_error(with_mean, chain, u);
    return MAX(as_is, split);
}

FORMULA Sum scaled(Sum sum, double by) {
    Sum result = {sum.total * by, sum.size * fabs(by), sum.squares * by * by};
    return result;
}

/* The sums over a group that bound E[w] and E[w * xhat]. */
typedef struct {
    Sum w, w_xhat, w_x;
    double e_w, e_w_xhat; /* of the errors of those terms; the first only in a centred op */
} GradientSums;

typedef struct {
    Estimate w, w_xhat;
} GradientMeans;

/* Sets their errors. */
FORMULA void bound_means(const NormForm *form, const Statistics *s, const GradientSums *sums,
                         GradientMeans *means) {
    double u = form->precision.u;
    double summing = dot_error(sums->w_xhat, scaled(sums->w_x, s->rstd),
                               scaled(sums->w, s->mean * s->rstd), form->chain, u);
    means->w_xhat.error = (summing + sums->e_w_xhat) / form->divisor;
    if (is_near_floor(form, s->var, s->e_var)) /* the term may be there or not */
        means->w_xhat.error += fabs(sums->w_xhat.total) / form->divisor;
    if (form->centered)
        means->w.error = (sum_error(sums->w, form->chain, u) + sums->e_w) / form->divisor;
}

FORMULA Estimate dx_of(const NormForm *form, const Statistics *s, const GradientMeans *means,
                       Estimate w, Estimate xhat) {
    const Precision *p = &form->precision;
    double dx = s->rstd * (w.value - means->w.value - xhat.value * means->w_xhat.value);
    double most_rstd = s->rstd * (1 + s->rel);
    double of_mean_w = means->w.error + p->few * fabs(means->w.value);
    double size = fabs(xhat.value);
    double inner = w.error + of_mean_w + (size + xhat.error) * means->w_xhat.error +
                   fabs(means->w_xhat.value) * (xhat.error + p->few * size);
    return estimate_of(dx, most_rstd * inner + fabs(dx) * (s->rel + p->few) + p->tiny);
}

/* The sums of dy * xhat and of dy; of the two halves of the split form of dgamma; and of the errors
 * that the terms of each gradient arrive with, of which only the totals are kept. */
enum { OF_DGAMMA, OF_DBETA, WITH_X, WITH_MEAN, DGAMMA_ERRORS, DBETA_ERRORS, PARAMETER_SUM_COUNT };

/* One element's term of one of those sums, where dy is exact. */
FORMULA double parameter_term(const NormForm *form, const Statistics *s, int sum, double x,
                              double dy, Estimate xhat) {
    const Precision *p = &form->precision;
    switch (sum) {
    case OF_DGAMMA:
        return dy * xhat.value;
    case OF_DBETA:
        return dy;
    case WITH_X:
        return dy * x * s->rstd;
    case WITH_MEAN:
        return dy * (s->mean * s->rstd);
    case DGAMMA_ERRORS:
        return fabs(dy) * (xhat.error + p->few * fabs(xhat.value)) + p->tiny + p->flushed * s->rstd;
    default:
        return 0;
    }
}
