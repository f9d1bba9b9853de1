/* The normalize stage's state. Every op is this one formula, applied to each group:
 *
 *     mean = E[x]             (0 in an op that is not centred)
 *     var  = E[(x - mean)^2]
 *     xhat = (x - mean) * rstd,  rstd = 1 / sqrt(var + eps)
 *     y    = xhat * gamma + beta
 *
 *     w    = dy * gamma
 *     dx   = rstd * (w - E[w] - xhat * E[w * xhat])
 *     dgamma = sum of dy * xhat,  dbeta = sum of dy
 *
 * E is a sum over the group's divisor. Frozen statistics are inputs, so their terms leave dx.
 * The bounds are derived for the formula as a whole: bounding it one operation at a time is about
 * ten times as loose where the mean is large, and then misses a one-pass variance. */
#pragma once

#include "oracle/stage.h"
#include "oracle/stages/norm_formulas.h"

/* Its sums over a group, as sites for faults. */
enum { SUM_OF_X, SUM_OF_SQUARES, SUM_OF_W, SUM_OF_W_XHAT };

/* The most sums over many groups that one direction keeps. */
enum { MOST_NORM_SUMS = PARAMETER_SUM_COUNT };

/* A name that starts with e_ bounds how far correct arithmetic can move that quantity. Each array
 * has an entry for each element of the group. */
struct Norm {
    const Stage *stage;
    Group group;
    Precision precision;
    bool centered, frozen;
    bool eps_is_floor; /* then rstd = 1 / max(sqrt(var), eps), which is constant below eps */
    bool counts_zeros; /* the first edition's budget does not */
    double eps;
    double gamma_offset;  /* 1 if the scale is 1 + gamma */
    int64_t loaded_param; /* the group's `param` when gamma and beta were last loaded, or -1 */

    double *x, *e_x;      /* e_x is NULL where x is exact */
    double *gamma, *beta; /* gamma is the whole scale */
    double mean, var, rstd;
    double e_mean, e_var;
    double rel; /* rstd's error, as a share of it */
    double *xhat, *e_xhat, *y, *e_y;

    double *dy, *e_dy; /* e_dy is NULL where dy is exact */
    double *w, mean_w, mean_w_xhat;
    Bounded second_w; /* what a second output adds to w; NULL values if there is none */
    double *dx, *e_dx;

    double *terms; /* of whatever sum is being taken */
};

/* The same state as a piece of the group sees it. In the forward its xhat is scratch. */
static inline Norm norm_piece(const Norm *norm, const Group *piece, Direction direction) {
    Norm part = *norm;
    part.group = *piece;
    part.x += piece->first;
    part.gamma += piece->first;
    part.beta += piece->first;
    part.e_x = norm->e_x ? norm->e_x + piece->first : NULL;
    if (direction == BACKWARD) {
        part.dy += piece->first;
        part.e_dy = norm->e_dy ? norm->e_dy + piece->first : NULL;
        part.xhat += piece->first;
        part.e_xhat += piece->first;
    }
    return part;
}

FORMULA NormForm form_of(const Norm *norm) {
    return (NormForm){.precision = norm->precision,
                      .centered = norm->centered,
                      .frozen = norm->frozen,
                      .eps_is_floor = norm->eps_is_floor,
                      .counts_zeros = norm->counts_zeros,
                      .eps = norm->eps,
                      .gamma_offset = norm->gamma_offset,
                      .chain = {norm->group.n, (double)norm->group.size},
                      .divisor = norm->group.divisor};
}

FORMULA Statistics statistics_of(const Norm *norm) {
    return (Statistics){norm->mean, norm->var, norm->rstd, norm->e_mean, norm->e_var, norm->rel};
}

FORMULA Estimate xhat_at(const Norm *norm, int64_t i) {
    return (Estimate){norm->xhat[i], norm->e_xhat[i]};
}

static inline void norm_take_statistics(Norm *norm, const Statistics *s) {
    norm->mean = s->mean;
    norm->var = s->var;
    norm->rstd = s->rstd;
    norm->e_mean = s->e_mean;
    norm->e_var = s->e_var;
    norm->rel = s->rel;
}

/* Lets a fault act, if there is one and it has this hook. */
#define NORM_SITE(norm, site)                                                                      \
    do {                                                                                           \
        const Fault *fault = (norm)->stage->computation->fault;                                    \
        if (fault && fault->at.site)                                                               \
            fault->at.site(fault->trial, norm);                                                    \
    } while (0)
