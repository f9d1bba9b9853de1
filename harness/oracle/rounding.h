/* How far correct arithmetic can move a sum or a short expression. Every stage's bounds are built
 * from these. docs/explanation/budget.md gives the reasons, and tests/model/budget.py has the model
 * in NumPy.
 */
#pragma once

#include "include/normcheck.h"
#include "model/dtypes.h"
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

Precision precision_of(Dtype dtype, uint64_t conventions);

/* The longest run of additions into one accumulator that the budget pays for. A kernel that lets
 * one accumulator take far more does lose accuracy, and is meant to be told. */
enum { LONGEST_CHAIN = 16384 };

/* Stands in for a divisor of zero, so that 0 / 0 gives 0. */
#define NEARLY_ZERO 1e-300

/* The shape of a sum: how many terms it has, and how many of them a tiled case really draws. */
typedef struct {
    double terms, distinct;
} Chain;

/* How many roundings' worth of error so many independent ones come to. */
double scattered_roundings(double count);

/* The error of a sum taken in any order. */
double sum_error(Sum sum, Chain chain, double u);

/* The error after `addend` joins a gradient that is such a sum, stored as `format`. */
double error_after_adding(double value, double error, double addend, Chain chain, double u,
                          const DtypeInfo *format);
