#include "oracle/stages/normalize_forward.h"

static double under_root(const Norm *norm) {
    return norm->eps_is_floor ? MAX(norm->eps * norm->eps, norm->var) : norm->var + norm->eps;
}

void norm_set_statistics(Norm *norm, double mean, double var) {
    norm->mean = mean;
    norm->var = var;
    norm->rstd = 1 / sqrt(under_root(norm));
}

static Terms squared_deviations(const Norm *norm, double mean) {
    return (Terms){SQUARED_DEVIATIONS, norm->x, .center = mean};
}

static void find_statistics(Norm *norm) {
    const Group *group = &norm->group;
    if (norm->frozen) {
        const Values *inputs = norm->stage->computation->inputs.of;
        norm_set_statistics(norm, values_at(&inputs[RUNNING_MEAN], group->param),
                            values_at(&inputs[RUNNING_VAR], group->param));
        return;
    }
    double mean = 0;
    if (norm->centered)
        mean = stage_mean(norm->stage, group, SUM_OF_X, &(Terms){VALUES, .a = norm->x});
    Terms squares = squared_deviations(norm, mean);
    norm_set_statistics(norm, mean, stage_mean(norm->stage, group, SUM_OF_SQUARES, &squares));
}

/* What the errors that x arrives with can do to the mean and to the variance. */
VECTORIZED static void inherited_errors(const Norm *norm, double *on_mean, double *on_var) {
    const Group *group = &norm->group;
    double mean = norm->mean;
    for (int64_t i = 0; i < group->size; i++)
        norm->terms[i] = (2 * fabs(norm->x[i] - mean) + norm->e_x[i]) * norm->e_x[i];
    *on_mean = group_total(group, norm->e_x, NULL) / group->divisor;
    *on_var = group_total(group, norm->terms, NULL) / group->divisor;
}

/* One pass over x - x[0], which cancels where the first element is an outlier. */
static void bound_shifted_sums(Norm *norm) {
    const Group *group = &norm->group;
    double apart = norm->x[0] - norm->mean;
    for (int64_t i = 0; i < group->size; i++)
        norm->terms[i] = norm->x[i] - norm->x[0];
    double e_mean = norm_sum_error(norm, group_sum(group, norm->terms)) / group->divisor;
    norm->e_mean += e_mean;
    norm->e_var +=
        norm_sum_error(norm, group_dot(group, norm->terms, norm->terms)) / group->divisor +
        norm->precision.few * (norm->var + 2 * apart * apart) + 2 * fabs(apart) * e_mean;
}

/* Padding and ReLU leave zeros, whose squared deviations are all the same. Those additions round
 * the same way each time, however much the other terms differ. */
static double leaning_zeros(const Norm *norm) {
    int64_t zeros = 0;
    for (int64_t i = 0; i < norm->group.size; i++)
        zeros += norm->x[i] == 0;
    return (double)MIN(zeros, LONGEST_CHAIN);
}

/* Adds the errors of the sums to e_mean and e_var. */
static void bound_sums(Norm *norm) {
    const Precision *p = &norm->precision;
    const Group *group = &norm->group;
    double mean = norm->mean;
    double on_mean = 0;
    double on_var = 0;
    if (norm->e_x)
        inherited_errors(norm, &on_mean, &on_var);
    Terms terms = squared_deviations(norm, mean);
    Sum squares = group_sum_of(group, &terms, 0, group->size, ALL_THREE);
    if (norm->centered) {
        /* Chan's merge into a small part that holds an outlier rounds three times at its size. */
        double merging = 3 * p->u * sqrt(squares.squares / MAX(squares.total, NEARLY_ZERO));
        double summing = norm_sum_error(norm, group_sum(group, norm->x)) / group->divisor;
        norm->e_mean += fmax(summing, merging) + on_mean;
    }
    norm->e_var += norm_sum_error(norm, squares) / group->divisor + on_var;
    if (norm->centered && norm->counts_zeros)
        norm->e_var += p->u * leaning_zeros(norm) * norm->var;
    /* Welford's mean moves while the squares are summed. */
    norm->e_var += p->u * scattered_roundings(group->n) * fabs(mean) * sqrt(norm->var);
    if (p->one_pass && norm->centered)
        norm->e_var += norm_sum_error(norm, group_dot(group, norm->x, norm->x)) / group->divisor +
                       p->few * (norm->var + 2 * mean * mean) + 2 * fabs(mean) * norm->e_mean;
    if (p->shifted && norm->centered)
        bound_shifted_sums(norm);
}

static void bound_statistics(Norm *norm) {
    const Precision *p = &norm->precision;
    double square = under_root(norm);
    double flushed = 2 * p->tiny * (norm->group.n / norm->group.divisor); /* of each square */
    norm->e_mean = (p->u + p->narrow) * fabs(norm->mean) + p->tiny;
    norm->e_var = 2 * p->few * square + flushed; /* eps is rounded too */
    if (!norm->frozen)
        bound_sums(norm);
    /* A wrong mean can only raise the variance, so one-pass cancellation still shows. */
    double downward = norm->e_var;
    if (!norm->frozen)
        norm->e_var += norm->e_mean * norm->e_mean;

    /* Not linearized, as e_var can exceed var. `few` covers an rsqrt that is off by 2 ulp. */
    double least =
        p->one_pass || p->shifted ? 0 : MAX(norm->eps * (1 - 2 * p->few) - 2 * p->tiny, 0);
    if (norm->eps_is_floor)
        least *= least;
    double above = sqrt(square / MAX(square - downward, least)) - 1;
    double below = 1 - sqrt(square / (square + norm->e_var));
    norm->rel = MAX(above, below) + p->few + p->tiny / norm->rstd;
    /* Past an infinite input, correct kernels differ: rstd may be 0, or NaN. */
    if (!isfinite(norm->var))
        norm->rel = INFINITY;
}

void norm_statistics(Norm *norm) {
    find_statistics(norm);
    NORM_SITE(norm, statistics);
    bound_statistics(norm);
}

VECTORIZED void norm_xhat(Norm *norm) {
    const Precision p = norm->precision;
    const double *x = norm->x;
    const double *e_x = norm->e_x;
    double *restrict xhat = norm->xhat;
    double *restrict e_xhat = norm->e_xhat;
    double mean = norm->mean;
    double rstd = norm->rstd;
    double rel = norm->rel;
    double most_rstd = rstd * (1 + rel);
    double of_mean = p.few * fabs(mean) + norm->e_mean;
    int64_t size = norm->group.size;
    for (int64_t i = 0; i < size; i++) {
        xhat[i] = (x[i] - mean) * rstd;
        /* y = a * x + b rounds at the size of x itself. */
        e_xhat[i] = most_rstd * (p.few * fabs(x[i]) + of_mean + (e_x ? e_x[i] : 0)) +
                    fabs(xhat[i]) * rel + p.tiny;
    }
}

VECTORIZED void norm_y(Norm *norm) {
    const Norm own = *norm; /* so that the compiler knows that no store changes it */
#pragma omp simd
    for (int64_t i = 0; i < own.group.size; i++) {
        own.y[i] = affine(own.xhat[i], own.gamma[i], own.beta[i]);
        own.e_y[i] = affine_error(&own, i, own.gamma[i], own.beta[i]);
    }
}
