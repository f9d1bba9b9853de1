#include "oracle/stages/running_statistics.h"

/* Each statistic has a sum of its new values, and after it one of their errors. */
enum { OF_MEAN = 0, OF_VAR = 2, SUM_COUNT = 4 };

int running_statistics_open(ParameterSums sums[MOST_NORM_SUMS], const CaseData *data, Pool *pool) {
    if (!(data->tensors & RUNNING_STATISTICS) || case_frozen(&data->c))
        return 0;
    for (int i = 0; i < SUM_COUNT; i++)
        sums[i] = parameter_sums_open(data, ALL_THREE, pool);
    return SUM_COUNT;
}

static void add_new_value(const ParameterSums *sums, const Norm *norm, double value, double error) {
    double weight = group_repeats(&norm->group);
    int64_t channel = norm->group.param;
    sums[0].total[channel] += weight * value;
    sums[0].size[channel] += weight * fabs(value);
    sums[0].squares[channel] += weight * value * value;
    sums[1].total[channel] += weight * (error + norm->precision.few * fabs(value));
}

void running_statistics_add(const ParameterSums *sums, const Norm *norm) {
    double unbias = norm->group.n / (norm->group.n - 1);
    add_new_value(&sums[OF_MEAN], norm, norm->mean, norm->e_mean);
    add_new_value(&sums[OF_VAR], norm, norm->var * unbias, norm->e_var * unbias);
}

Estimate running_statistic(const Stage *stage, TensorId tensor, int64_t channel) {
    const Computation *computation = stage->computation;
    const CaseData *data = computation->data;
    const Precision *p = &computation->precision;
    const ParameterSums *sums = &stage->sums[tensor == RUNNING_MEAN ? OF_MEAN : OF_VAR];
    Chain samples = {1, 1};
    if (!OPS[data->c.op].across_batch)
        samples = (Chain){(double)data->c.shape.dims[0], (double)data->view.N};
    double share = computation->momentum / samples.terms;
    double old = values_at(&computation->inputs.of[tensor], channel);
    Sum fresh = parameter_sum(&sums[0], channel);
    double e_fresh = sums[1].total[channel] + sum_error(fresh, samples, p->u);
    /* A kernel may pass over the part that has no weight, and so over a NaN in it. */
    if ((computation->momentum == 0 && !isfinite(fresh.total)) ||
        (computation->momentum == 1 && !isfinite(old)))
        return (Estimate){0, INFINITY};
    return (Estimate){(1 - computation->momentum) * old + share * fresh.total,
                      share * e_fresh + p->few * fabs(old) + p->tiny};
}
