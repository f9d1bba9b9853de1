#include "oracle/stages/normalize.h"

void reference_statistics(Group *g) {
    if (!g->frozen) {
        g->mean = g->centered ? group_total(g, g->x, NULL) / g->n : 0;
        g->var = group_squared_deviations(g, ONLY_TOTAL).total / g->n;
    }
    g->rstd = 1 / sqrt(g->var + g->eps);
}

VECTORIZED void reference_xhat(Group *g) {
    double mean = g->mean;
    double rstd = g->rstd;
    for (int64_t i = 0; i < g->size; i++)
        g->xhat[i] = (g->x[i] - mean) * rstd;
}

VECTORIZED void reference_normalize(Group *g) {
    reference_xhat(g);
    for (int64_t i = 0; i < g->size; i++)
        g->y[i] = affine(g->xhat[i], g->gamma[i], g->beta[i]);
}

void reference_forward(Group *g) {
    reference_statistics(g);
    reference_normalize(g);
}

VECTORIZED void reference_means(Group *g) {
    for (int64_t i = 0; i < g->size; i++)
        g->w[i] = g->dy[i] * g->gamma[i];
    g->mean_w = g->centered && !g->frozen ? group_total(g, g->w, NULL) / g->n : 0;
    g->mean_w_xhat = g->frozen ? 0 : group_total(g, g->w, g->xhat) / g->n;
}

VECTORIZED void reference_dx(Group *g) {
    double rstd = g->rstd;
    double mean_w = g->mean_w;
    double mean_w_xhat = g->mean_w_xhat;
    for (int64_t i = 0; i < g->size; i++)
        g->dx[i] = rstd * (g->w[i] - mean_w - g->xhat[i] * mean_w_xhat);
}

VECTORIZED void reference_parameter_gradients(const Group *g, const ParameterSums *dgamma,
                                              const ParameterSums *dbeta) {
    for (int64_t i = 0; i < g->size; i++)
        g->terms[i] = g->dy[i] * g->xhat[i];
    parameter_sums_add(dgamma, g, g->terms);
    parameter_sums_add(dbeta, g, g->dy);
}
