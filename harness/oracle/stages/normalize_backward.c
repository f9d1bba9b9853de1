#include "oracle/stages/normalize_backward.h"

#include "oracle/stages/normalize_forward.h"

/* xhat = (y - beta) / gamma, where y has been stored. A kernel may raise a tiny |gamma| to eps. */
VECTORIZED void norm_xhat_from_y(Norm *norm) {
    const Norm own = *norm;
    const CaseData *data = own.group.data;
    const DtypeInfo format =
        DTYPES[case_has_any(&data->c, QUANTIZERS) ? data->c.dtype : tensor_dtype(&data->c, 0, Y)];
    for (int64_t i = 0; i < own.group.size; i++) {
        double y = fabs(affine(own.xhat[i], own.gamma[i], own.beta[i]));
        double e_y = affine_error(&own, i, own.gamma[i], own.beta[i]);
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
    if (norm->frozen || (norm->eps_is_floor && norm->var < norm->eps * norm->eps))
        return;
    if (norm->centered)
        norm->mean_w = stage_mean(norm->stage, group, SUM_OF_W, &(Terms){VALUES, .a = norm->w});
    norm->mean_w_xhat =
        stage_mean(norm->stage, group, SUM_OF_W_XHAT, &(Terms){PRODUCTS, norm->w, .b = norm->xhat});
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

/* Leaves the error of each w in e_dx, and that of each w * xhat in `terms`. */
VECTORIZED static void bound_w(const Norm *norm) {
    const Norm own = *norm;
    const Precision p = own.precision;
    double lost = p.tiny + p.flushed * own.rstd;
#pragma omp simd
    for (int64_t i = 0; i < own.group.size; i++) {
        double e_w = p.few * fabs(own.dy[i]) * scale_size(own.gamma[i], own.gamma_offset) + p.tiny;
        own.e_dx[i] = e_w;
        own.terms[i] = fabs(own.w[i]) * own.e_xhat[i] + e_w * fabs(own.xhat[i]) + lost;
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
static void bound_means(const Norm *norm, double *e_mean_w, double *e_mean_w_xhat) {
    const Group *group = &norm->group;
    double carried = group_total(group, norm->terms, NULL);
    Sum w = group_sum(group, norm->w);
    Sum direct = group_dot(group, norm->w, norm->xhat);
    Sum with_x = scaled(group_dot(group, norm->w, norm->x), norm->rstd);
    Sum with_mean = scaled(w, norm->mean * norm->rstd);
    Chain chain = {group->n, (double)group->size};
    *e_mean_w_xhat =
        (dot_error(direct, with_x, with_mean, chain, norm->precision.u) + carried) / group->divisor;
    if (norm_is_near_floor(norm, norm->e_var)) /* the term may be there or not */
        *e_mean_w_xhat += fabs(direct.total) / group->divisor;
    if (norm->centered)
        *e_mean_w =
            (norm_sum_error(norm, w) + group_total(group, norm->e_dx, NULL)) / group->divisor;
}

VECTORIZED void norm_dx(Norm *norm) {
    double e_mean_w = 0;
    double e_mean_w_xhat = 0;
    bound_w(norm);
    if (!norm->frozen)
        bound_means(norm, &e_mean_w, &e_mean_w_xhat);
    const Norm own = *norm;
    const Precision p = own.precision;
    double most_rstd = own.rstd * (1 + own.rel);
    double of_mean_w = e_mean_w + p.few * fabs(own.mean_w);
    double slope = fabs(own.mean_w_xhat);
#pragma omp simd
    for (int64_t i = 0; i < own.group.size; i++) {
        own.dx[i] = own.rstd * (own.w[i] - own.mean_w - own.xhat[i] * own.mean_w_xhat);
        double xhat = fabs(own.xhat[i]);
        double inner = own.e_dx[i] + of_mean_w + (xhat + own.e_xhat[i]) * e_mean_w_xhat +
                       slope * (own.e_xhat[i] + p.few * xhat);
        own.e_dx[i] = most_rstd * inner + fabs(own.dx[i]) * (own.rel + p.few) + p.tiny;
    }
    /* Frozen, dx does not depend on x. A NaN there may reach it, as 0 * xhat, but need not. */
    for (int64_t i = 0; own.frozen && i < own.group.size; i++)
        if (!isfinite(own.xhat[i]))
            own.dx[i] = own.rstd * own.w[i];
}

/* The sums of dy * xhat and of dy; of the two halves of the split form of dgamma; and of the errors
 * that the terms of each gradient arrive with. */
enum { OF_DGAMMA, OF_DBETA, WITH_X, WITH_MEAN, DGAMMA_ERRORS, DBETA_ERRORS, SUM_COUNT };
_Static_assert((int)SUM_COUNT <= MOST_NORM_SUMS, "the state has room for them");

int parameter_gradients_open(ParameterSums sums[MOST_NORM_SUMS], const CaseData *data, Pool *pool) {
    for (int i = 0; i < SUM_COUNT; i++)
        sums[i] = parameter_sums_open(data, i < DGAMMA_ERRORS ? ALL_THREE : ONLY_TOTAL, pool);
    return SUM_COUNT;
}

VECTORIZED static void add_piece(const ParameterSums *sums, const Norm *piece) {
    const Norm own = *piece;
    const Precision p = own.precision;
    const Group *group = &piece->group;
    int64_t size = group->size;
    double *restrict terms = own.terms;
    double shift = own.mean * own.rstd;
    for (int64_t i = 0; i < size; i++)
        terms[i] = own.dy[i] * own.xhat[i];
    parameter_sums_add(&sums[OF_DGAMMA], group, terms);
    parameter_sums_add(&sums[OF_DBETA], group, own.dy);
    for (int64_t i = 0; i < size; i++)
        terms[i] = own.dy[i] * own.x[i] * own.rstd;
    parameter_sums_add(&sums[WITH_X], group, terms);
    for (int64_t i = 0; i < size; i++)
        terms[i] = own.dy[i] * shift;
    parameter_sums_add(&sums[WITH_MEAN], group, terms);
    for (int64_t i = 0; i < size; i++)
        terms[i] = fabs(own.dy[i]) * (own.e_xhat[i] + p.few * fabs(own.xhat[i])) + p.tiny +
                   p.flushed * own.rstd;
    parameter_sums_add(&sums[DGAMMA_ERRORS], group, terms);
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
