/* One group of a problem in float64: the elements that share a mean and a variance. The oracle
 * works a group at a time, so its memory follows the size of a group and not of a tensor. */
#pragma once

#include "base/pool.h"
#include "oracle/case_data.h"
#include "oracle/sums.h"

/* The rounding that correct arithmetic may do. */
typedef struct {
    const DtypeInfo *format; /* of x */
    double u;                /* one rounding of an accumulator */
    double narrow;           /* two roundings to x's dtype, where that is declared */
    double few;              /* one short expression */
    double flushed, tiny;    /* what flush-to-zero can drop; and a narrow subnormal too */
    bool one_pass;
} Precision;

/* A name that starts with e_ bounds how far correct arithmetic can move that quantity. */
typedef struct {
    const CaseData *problem;
    bool centered, frozen;
    int64_t size;   /* of each array */
    double n;       /* the size, with the repeats of a tiled case counted */
    int64_t index;  /* of the group */
    int64_t sample; /* its place along N; 0 in batch norm */
    int64_t param;  /* its first entry of gamma */
    Slice slice;
    bool keeps_parameters; /* nothing else writes gamma and beta, so they need loading only once */
    bool has_parameters;
    double *x;                 /* with the residual added */
    double *gamma, *beta, *dy; /* one for each element; gamma is the whole scale */
    double eps;

    double mean, var, rstd, *xhat, *y;
    double *w, mean_w, mean_w_xhat, *dx;

    Precision precision;
    double e_mean, e_var, rel; /* rel is rstd's, as a share of it */
    double *e_x, *e_xhat, *e_y, *e_dx;

    double *terms; /* of whatever sum is being taken */
} Group;

/* Takes the arrays from `pool`. */
bool group_open(Group *g, const CaseData *p, Pool *pool);

/* Loads x, gamma, beta and frozen statistics from `inputs`; and the second, dy too. */
void group_load_forward(Group *g, const Tensors *inputs, int64_t index);
void group_load(Group *g, const Tensors *inputs, int64_t index);

/* Gives a long row to `work` a piece at a time, so that steps which take no sum over the group stay
 * in the fastest cache. A piece is a short group with the row's statistics, and its own stretch of
 * the inputs and of what is `carried`. Its other arrays are scratch.
 * The inputs in `next` are prefetched for the next row. False if `work` was. */
typedef enum { ONLY_INPUTS, WITH_XHAT } Carried;
typedef bool PieceWork(void *context, Group *piece);
bool group_in_pieces(Group *g, Carried carried, TensorSet next, PieceWork *work, void *context);

/* Sums the terms first..first+count-1 of a group, each as often as a tiled case repeats it. */
Sum group_sum_part(const Group *g, const double *terms, int64_t first, int64_t count);
Sum group_sum(const Group *g, const double *terms);

/* The sum of a[i] * b[i]; and more quickly its total alone, for which `b` may be NULL. */
Sum group_dot(const Group *g, const double *a, const double *b);
double group_total(const Group *g, const double *a, const double *b);

/* The sum of (x - mean)^2. */
Sum group_squared_deviations(const Group *g, Wanted wanted);

/* One sum for each entry of gamma, over all the elements that it scales. */
typedef struct {
    double *total, *size, *squares; /* the last two may be NULL */
} ParameterSums;

bool parameter_sums_open(ParameterSums *sums, const CaseData *p, Pool *pool);
bool parameter_totals_open(ParameterSums *sums, const CaseData *p, Pool *pool);
void parameter_sums_merge(const ParameterSums *sums, const ParameterSums *more, int64_t count);
void parameter_sums_add(const ParameterSums *sums, const Group *g, const double *terms);

static inline Sum parameter_sum(const ParameterSums *sums, int64_t param) {
    return (Sum){sums->total[param], sums->size[param], sums->squares[param]};
}
