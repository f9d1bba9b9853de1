/* How far correct arithmetic can move a sum or a short expression. Every stage's bounds are built
 * from these. docs/explanation/budget.md gives the reasons, and tests/model/budget.py has the model
 * in NumPy. */
#pragma once

#include "include/normcheck.h"
#include "model/dtypes.h"
#include "oracle/bounded.h"
#include "oracle/sums.h"

/* The rounding that correct arithmetic may do. */
typedef struct {
    const DtypeInfo *format; /* of x */
    double u;                /* one rounding of an accumulator */
    double narrow;           /* two roundings to x's dtype, where that is declared */
    double few;              /* one short expression */
    double flushed, tiny;    /* what flush-to-zero can drop; and a narrow subnormal too */
    bool one_pass, shifted;  /* the variance may be taken about 0, or about the first element */
    bool stochastic;         /* a narrow result may be either neighbour */
    double tanh_error;       /* of an approximate tanh, where that is declared */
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

/* Tiled data meets the same roundings again and again. This is paid for up to here, which is twice
 * the rows of the largest case in the huge suite. */
enum { TILED_CHAIN = 1 << 19 };

/* How many roundings' worth of error so many independent ones come to: the root of their number. */
FORMULA double scattered_roundings(double count) {
    return 4 + 2 * sqrt(MIN(count, (double)LONGEST_CHAIN));
}

/* Each period of tiled data adds the same error, of about sqrt(period) roundings. */
FORMULA double periodic_roundings(Chain chain) {
    return chain.distinct < chain.terms
               ? 2 * MIN(chain.terms, (double)TILED_CHAIN) / sqrt(chain.distinct)
               : 0;
}

/* The error of a sum taken in any order. */
FORMULA double sum_error(Sum sum, Chain chain, double u) {
    /* Roundings lean one way, and so grow like their number, where the terms are alike, */
    double alike = sum.total * sum.total / MAX(chain.terms * sum.squares, NEARLY_ZERO);
    /* or where one term swallows the others. */
    double peaked = sum.squares / MAX(sum.size * sum.size, NEARLY_ZERO);
    double leaning = MIN(chain.terms, (double)LONGEST_CHAIN) * (alike / 2 + peaked);
    return u * ((scattered_roundings(chain.terms) + leaning) * sum.size +
                periodic_roundings(chain) * fabs(sum.total));
}

/* `to` may be either factor. Either factor may be exact. */
void bounded_multiply(const Precision *precision, Bounded a, Bounded b, int64_t count, Bounded to);

/* The error after `addend` joins a gradient that is such a sum, stored as `format`. */
double error_after_adding(double value, double error, double addend, Chain chain, double u,
                          const DtypeInfo *format);

/* What a budget needs beyond the half spacing of the pass rule, for either neighbour of a value to
 * pass. It is a little under another half, so that an exact value has no neighbours. */
FORMULA double reach_of_far_neighbour(double value, double error, const DtypeInfo *format) {
    return half_ulp(fabs(value) + error, format) * (1 - 0x1p-16);
}
