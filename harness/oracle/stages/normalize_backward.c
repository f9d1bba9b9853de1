#include "oracle/stages/normalize_backward.h"

#include "oracle/stages/normalize_forward.h"

/* xhat = (y - beta) / gamma, where y has been stored. A kernel may raise a tiny |gamma| to eps. */
VECTORIZED void norm_xhat_from_y(Norm *norm) {
    const Norm own = *norm;
    const CaseData *data = own.group.data;
    const DtypeInfo format =
        DTYPES[case_has_any(&data->c, QUANTIZERS) ? data->c.dtype : tensor_dtype(&data->c, 0, Y)];
    const NormForm form = form_of(norm);
    const Statistics statistics = statistics_of(norm);
    for (int64_t i = 0; i < own.group.size; i++) {
        Estimate stored =
            y_of(&form, &statistics, own.x[i], xhat_at(&own, i), own.gamma[i], own.beta[i]);
        double y = fabs(stored.value);
        double e_y = stored.error;
        double lost =
            e_y + half_ulp(y + e_y, &format) + own.precision.few * (y + fabs(own.beta[i]));
        double raised = fabs(own.gamma[i]) < own.eps ? fabs(own.xhat[i]) : 0;
        own.e_xhat[i] = (y + e_y < format.highest ? lost / fabs(own.gamma[i]) : INFINITY) + raised;
    }
}

VECTORIZED void norm_means(Norm *norm) {
    const Group *group = &norm->group;
    for (int64_t i = 0; i < group->size; i++)
        norm->w[i] = norm->dy[i] * norm->gamma[i];
    for (int64_t i = 0; norm->second_w.value && i < group->size; i++)
        norm->w[i] += norm->second_w.value[i];
    norm->mean_w = norm->mean_w_xhat = 0;
    NormForm form = form_of(norm);
    Statistics statistics = statistics_of(norm);
    if (has_constant_statistics(&form, &statistics))
        return;
    if (norm->centered)
        norm->mean_w = stage_mean(norm->stage, group, SUM_OF_W, &(Terms){VALUES, .a = norm->w});
    norm->mean_w_xhat =
        stage_mean(norm->stage, group, SUM_OF_W_XHAT, &(Terms){PRODUCTS, norm->w, .b = norm->xhat});
}

/* Leaves the error of each w in e_dx, and that of each w * xhat in `terms`. */
VECTORIZED static void bound_w(const Norm *norm) {
    const Norm own = *norm;
    const NormForm form = form_of(norm);
    const Statistics statistics = statistics_of(norm);
    INDEPENDENT
    for (int64_t i = 0; i < own.group.size; i++) {
        Estimate w = {own.w[i], error_of_w(&form, own.dy[i], own.gamma[i])};
        own.e_dx[i] = w.error;
        own.terms[i] = error_of_w_xhat(&form, &statistics, w, xhat_at(&own, i));
    }
    if (!own.e_dy && !own.second_w.value)
        return;
    for (int64_t i = 0; i < own.group.size; i++) {
        double inherited = (own.e_dy ? own.e_dy[i] * fabs(own.gamma[i]) : 0) +
                           (own.second_w.value ? own.second_w.error[i] : 0);
        own.e_dx[i] += inherited;
        own.terms[i] += inherited * (fabs(own.xhat[i]) + own.e_xhat[i]);
    }
}

/* Follows bound_w. */
static GradientSums take_gradient_sums(const Norm *norm) {
    const Group *group = &norm->group;
    return (GradientSums){.w = group_sum(group, norm->w),
                          .w_xhat = group_dot(group, norm->w, norm->xhat),
                          .w_x = group_dot(group, norm->w, norm->x),
                          .e_w = norm->centered ? group_total(group, norm->e_dx, NULL) : 0,
                          .e_w_xhat = group_total(group, norm->terms, NULL)};
}

VECTORIZED void norm_dx(Norm *norm) {
    const Norm own = *norm;
    const NormForm form = form_of(norm);
    const Statistics statistics = statistics_of(norm);
    GradientMeans means = {{own.mean_w, 0}, {own.mean_w_xhat, 0}};
    bound_w(norm);
    if (!own.frozen) {
        GradientSums sums = take_gradient_sums(norm);
        bound_means(&form, &statistics, &sums, &means);
    }
    INDEPENDENT
    for (int64_t i = 0; i < own.group.size; i++) {
        Estimate w = {own.w[i], own.e_dx[i]};
        Estimate dx = dx_of(&form, &statistics, &means, w, xhat_at(&own, i));
        own.dx[i] = dx.value;
        own.e_dx[i] = dx.error;
    }
    /* Frozen, dx does not depend on x. A NaN there may reach it, as 0 * xhat, but need not. */
    for (int64_t i = 0; own.frozen && i < own.group.size; i++)
        if (!isfinite(own.xhat[i]))
            own.dx[i] = own.rstd * own.w[i];
}

int parameter_gradients_open(ParameterSums sums[MOST_NORM_SUMS], const CaseData *data, Pool *pool) {
    for (int i = 0; i < PARAMETER_SUM_COUNT; i++)
        sums[i] = parameter_sums_open(data, i < DGAMMA_ERRORS ? ALL_THREE : ONLY_TOTAL, pool);
    return PARAMETER_SUM_COUNT;
}

VECTORIZED static void add_piece(const ParameterSums *sums, const Norm *piece) {
    const Norm own = *piece;
    const NormForm form = form_of(piece);
    const Statistics statistics = statistics_of(piece);
    const Group *group = &piece->group;
    int64_t size = group->size;
    double *restrict terms = own.terms;
#pragma GCC unroll DBETA_ERRORS
    for (int sum = 0; sum < DBETA_ERRORS; sum++) {
        for (int64_t i = 0; i < size; i++)
            terms[i] =
                parameter_term(&form, &statistics, sum, own.x[i], own.dy[i], xhat_at(&own, i));
        parameter_sums_add(&sums[sum], group, terms);
    }
    if (!own.e_dy)
        return;
    for (int64_t i = 0; i < size; i++)
        terms[i] = own.e_dy[i] * (fabs(own.xhat[i]) + own.e_xhat[i]);
    parameter_sums_add(&sums[DGAMMA_ERRORS], group, terms);
    parameter_sums_add(&sums[DBETA_ERRORS], group, own.e_dy);
}

void parameter_gradients_add(const ParameterSums *sums, const Norm *norm) {
    for (int64_t first = 0; first < norm->group.size;) {
        Group group = group_piece(&norm->group, first, TENSOR(X) | TENSOR(DY));
        Norm piece = norm_piece(norm, &group, BACKWARD);
        add_piece(sums, &piece);
        first += group.size;
    }
}

Chain parameter_chain(const CaseData *data) {
    const View *v = &data->view;
    int64_t samples = data->c.tile ? v->N / data->c.tile * data->c.shape.dims[0] : v->N;
    return (Chain){(double)(samples * v->S), (double)(v->N * v->S)};
}

Estimate parameter_gradient(const Stage *stage, TensorId tensor, int64_t param) {
    const ParameterSums *sums = stage->sums;
    const Precision *p = &stage->computation->precision;
    Chain chain = parameter_chain(stage->computation->data);
    if (tensor == DBETA) {
        Sum dbeta = parameter_sum(&sums[OF_DBETA], param);
        return (Estimate){dbeta.total, sum_error(dbeta, chain, p->u) + p->tiny +
                                           sums[DBETA_ERRORS].total[param]};
    }
    Sum dgamma = parameter_sum(&sums[OF_DGAMMA], param);
    double summing = dot_error(dgamma, parameter_sum(&sums[WITH_X], param),
                               parameter_sum(&sums[WITH_MEAN], param), chain, p->u);
    return (Estimate){dgamma.total, summing + sums[DGAMMA_ERRORS].total[param]};
}
