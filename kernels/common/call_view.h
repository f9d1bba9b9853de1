/* A call of any op as samples by groups by channels by positions. Ops on rows have one
 * group in each row, and a "channel" for each column. */
#ifndef KERNELS_NORM_H
#define KERNELS_NORM_H

#include "common/tensor_access.h"

typedef struct {
    int64_t samples, groups, channels, positions; /* channels counts those of one group */
    int64_t count, size; /* how many means there are, and how many elements each is of */
    int64_t divisor;     /* of the sum of squares */
    bool centered, across_batch, frozen;
    double eps, momentum;
    Array x, residual, gamma, beta, y, sum, mean, rstd, running_mean, running_var;
    Array dy, dsum, dx, dgamma, dbeta, dresidual;
} Norm;

static inline Norm norm_of(const nc_call *c) {
    bool by_rows = c->op == NC_LAYER_NORM || c->op == NC_RMS_NORM || c->op == NC_L2_NORM;
    Norm n;
    n.samples = by_rows ? c->rows : c->batch;
    n.groups = by_rows ? 1 : c->op == NC_GROUP_NORM ? c->groups : c->channels;
    n.channels = by_rows ? c->cols : c->channels / n.groups;
    n.positions = by_rows ? 1 : c->spatial;
    n.centered = c->op != NC_RMS_NORM && c->op != NC_L2_NORM;
    n.across_batch = c->op == NC_BATCH_NORM;
    n.frozen = !c->training && c->running_mean.data;
    n.count = n.groups * (n.across_batch ? 1 : n.samples);
    n.size = n.channels * n.positions * (n.across_batch ? n.samples : 1);
    n.divisor = c->op == NC_L2_NORM ? 1 : n.size;
    n.eps = c->eps;
    n.momentum = c->momentum;
    n.x = array_of(c, &c->x);
    n.residual = array_of(c, &c->residual);
    n.gamma = array_of(c, &c->gamma);
    n.beta = array_of(c, &c->beta);
    n.y = array_of(c, &c->y);
    n.sum = array_of(c, &c->sum);
    n.mean = array_of(c, &c->mean);
    n.rstd = array_of(c, &c->rstd);
    n.running_mean = array_of(c, &c->running_mean);
    n.running_var = array_of(c, &c->running_var);
    n.dy = array_of(c, &c->dy);
    n.dsum = array_of(c, &c->dsum);
    n.dx = array_of(c, &c->dx);
    n.dgamma = array_of(c, &c->dgamma);
    n.dbeta = array_of(c, &c->dbeta);
    n.dresidual = array_of(c, &c->dresidual);
    return n;
}

/* The row-major number of element j of group g. */
ANYWHERE int64_t element_of(const Norm *n, int64_t g, int64_t j) {
    if (!n->across_batch)
        return g * n->size + j;
    return (j / n->positions * n->groups + g) * n->positions + j % n->positions;
}

/* The entry of gamma and beta for element j of group g. */
ANYWHERE int64_t parameter_of(const Norm *n, int64_t g, int64_t j) {
    int64_t first = n->groups == 1 ? 0 : g % n->groups * n->channels;
    return first + (n->channels == 1 ? 0 : n->positions == 1 ? j : j / n->positions);
}

#endif
