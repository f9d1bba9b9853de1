/* The checks' arithmetic on single elements, which the GPU filter shares. */
#pragma once

#include "oracle/stages/norm_formulas.h"

/* A budget past this is unbounded. */
#define LARGEST_BUDGET 0x1p1023

/* The share of its budget that an element needs. `allowance` is 1 where rounding to the format is
 * allowed for besides, and otherwise 0. */
FORMULA double score_of(double got, Estimate want, const DtypeInfo *f, double allowance) {
    /* Each end of the format stands for all that lies beyond it. */
    bool at_end = (got >= f->highest) | (got <= f->lowest);
    double stored = at_end ? MAX(MIN(got, f->highest), f->lowest) : got;
    bool beyond = (want.value > f->highest) | (want.value < f->lowest);
    double target = (at_end & beyond) ? MAX(MIN(want.value, f->highest), f->lowest) : want.value;
    /* The spacing halves just below a power of two, so it is taken on the target's side. */
    double inward = (target - stored) * stored < 0 ? 1 - 0x1p-53 : 1;
    double excess = fabs(stored - target) - allowance * half_ulp(stored * inward, f);
    double share = excess <= 0 ? 0 : excess / want.error;
    share = share >= 0 ? share : INFINITY; /* NaN never passes */
    return want.error < INFINITY ? share : 0;
}

/* One element's share of a central difference of the sum of dy * y, and of its rounding. */
FORMULA double change_term(double dy, double plus, double minus) {
    return dy * (plus - minus) / 2;
}

FORMULA double rounding_term(double dy, double e_plus, double e_minus) {
    return fabs(dy) * (e_plus + e_minus) / 2;
}

/* An element's gamma and beta, and the step that each takes both ways. */
typedef struct {
    double gamma, beta, on_gamma, on_beta;
} AffineStep;

/* Both of those terms, for such a step. */
FORMULA Estimate stepped_terms(const NormForm *form, const Statistics *s, double x, double dy,
                               Estimate xhat, AffineStep at) {
    Estimate plus = y_of(form, s, x, xhat, at.gamma + at.on_gamma, at.beta + at.on_beta);
    Estimate minus = y_of(form, s, x, xhat, at.gamma - at.on_gamma, at.beta - at.on_beta);
    return estimate_of(change_term(dy, plus.value, minus.value),
                       rounding_term(dy, plus.error, minus.error));
}
