#include "oracle/stages/normalize_forward.h"

void norm_set_statistics(Norm *norm, double mean, double var) {
    norm->mean = mean;
    norm->var = var;
    NormForm form = form_of(norm);
    norm->rstd = rstd_of(&form, var);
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

VECTORIZED static double count_zeros(const Norm *norm) {
    int64_t zeros = 0;
    for (int64_t i = 0; i < norm->group.size; i++)
        zeros += norm->x[i] == 0;
    return (double)zeros;
}

static void take_moment_sums(const Norm *norm, MomentSums *sums) {
    const Group *group = &norm->group;
    if (norm->e_x)
        inherited_errors(norm, &sums->e_on_mean, &sums->e_on_variance);
    Terms terms = squared_deviations(norm, norm->mean);
    sums->squared_deviations = group_sum_of(group, &terms, 0, group->size, ALL_THREE);
    if (!norm->centered)
        return;
    sums->x = group_sum(group, norm->x);
    if (norm->counts_zeros)
        sums->zeros = count_zeros(norm);
    if (norm->precision.one_pass)
        sums->x_squared = group_dot(group, norm->x, norm->x);
    if (!norm->precision.shifted)
        return;
    sums->first = norm->x[0];
    for (int64_t i = 0; i < group->size; i++)
        norm->terms[i] = norm->x[i] - sums->first;
    sums->shifted = group_sum(group, norm->terms);
    sums->shifted_squared = group_dot(group, norm->terms, norm->terms);
}

void norm_statistics(Norm *norm) {
    find_statistics(norm);
    NORM_SITE(norm, statistics);
    MomentSums sums = {0};
    if (!norm->frozen)
        take_moment_sums(norm, &sums);
    NormForm form = form_of(norm);
    Statistics statistics = statistics_of(norm);
    bound_statistics(&form, &sums, &statistics);
    norm_take_statistics(norm, &statistics);
}

VECTORIZED void norm_xhat(Norm *norm) {
    const NormForm form = form_of(norm);
    const Statistics statistics = statistics_of(norm);
    const double *x = norm->x;
    const double *e_x = norm->e_x;
    double *restrict xhat = norm->xhat;
    double *restrict e_xhat = norm->e_xhat;
    int64_t size = norm->group.size;
    for (int64_t i = 0; i < size; i++) {
        Estimate one = xhat_of(&form, &statistics, x[i], e_x ? e_x[i] : 0);
        xhat[i] = one.value;
        e_xhat[i] = one.error;
    }
}

VECTORIZED void norm_y(Norm *norm) {
    const Norm own = *norm; /* so that the compiler knows that no store changes it */
    const NormForm form = form_of(norm);
    const Statistics statistics = statistics_of(norm);
    INDEPENDENT
    for (int64_t i = 0; i < own.group.size; i++) {
        Estimate y =
            y_of(&form, &statistics, own.x[i], xhat_at(&own, i), own.gamma[i], own.beta[i]);
        own.y[i] = y.value;
        own.e_y[i] = y.error;
    }
}

VECTORIZED void norm_y_alone(Norm *norm, double *y) {
    find_statistics(norm);
    const Norm own = *norm;
    const NormForm form = form_of(norm);
    const Statistics statistics = statistics_of(norm);
    INDEPENDENT
    for (int64_t i = 0; i < own.group.size; i++) {
        Estimate xhat = xhat_of(&form, &statistics, own.x[i], 0);
        y[i] = y_of(&form, &statistics, own.x[i], xhat, own.gamma[i], own.beta[i]).value;
    }
}
