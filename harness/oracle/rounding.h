/* How far correct arithmetic can move each output, before its final store.
 * docs/budget.md gives the reasons, and tests/model/budget.py states the same model in NumPy. */
#pragma once

#include "oracle/group.h"

/* The longest run of additions into one accumulator that the budget pays for. A kernel that lets
 * one accumulator take far more does lose accuracy, and is meant to be told. */
enum { LONGEST_CHAIN = 16384 };

Precision precision_of(Dtype dtype, uint64_t conventions);

/* The shape of a sum: how many terms it has, and how many of them a tiled case really draws. */
typedef struct {
    double terms, distinct;
} Chain;

/* The error of a sum taken in any order. */
double sum_error(Sum sum, Chain chain, double u);

/* 1 + gamma may be applied as xhat + xhat * gamma, which rounds at the size of both. */
static inline double unit_of(const Group *g) {
    return g->problem->conventions & NC_ZERO_CENTERED_GAMMA ? 1 : 0;
}

static inline double scale_size(double gamma, double unit) {
    return fabs(gamma - unit) + unit;
}

/* The error of y[i], for a scale of this size. */
static inline double budget_affine(const Group *g, int64_t i, double scale, double beta) {
    const Precision *p = &g->precision;
    return scale * g->e_xhat[i] + p->few * (scale * fabs(g->xhat[i]) + fabs(beta)) +
           p->tiny * (1 + fabs(g->x[i]) + fabs(g->mean));
}

/* Each follows the reference's step of the same name. */
void budget_statistics(Group *g); /* e_x, e_mean, e_var, rel */
void budget_xhat(Group *g);
void budget_normalize(Group *g); /* e_xhat and e_y */
void budget_forward(Group *g);   /* all of those */
void budget_dx(Group *g);

/* The sums that dgamma's budget needs beyond dgamma's own. */
typedef struct {
    ParameterSums with_x, with_mean, carried;
} DgammaTerms;

void budget_dgamma_add(const Group *g, const DgammaTerms *terms);
double budget_dgamma(const DgammaTerms *terms, Sum dgamma, int64_t param, Chain chain, double u);

/* The error after `addend` joins a gradient that is such a sum, stored as `format`. */
double budget_after_adding(double value, double error, double addend, Chain chain, double u,
                           const DtypeInfo *format);
