/* The pass rule: an element passes if a number within its budget of the reference rounds to it. */
#pragma once

#include "oracle/walk.h"
#include "results/case_result.h"

typedef struct {
    int64_t count, wrong;
    int64_t wrong_nans, first_wrong;
    int64_t wrongly_finite, wrongly_not_finite;
    /* The element that needs the largest share of its budget. */
    double score, got, want, budget;
    int64_t index;
    bool unbounded;     /* some budget is */
    bool nonzero;       /* the rounded reference is not all zeros */
    bool rejects_zeros; /* all zeros would fail */
} Comparison;

typedef struct {
    Comparison of[TENSOR_COUNT];
} Comparisons;

/* The share of its budget that each element needs; over 1 fails. With `exact`, rounding to
 * `format` gets no allowance of its own, as under the familiar atol and rtol rule. */
void score_elements(const double *got, const double *want, const double *budget, int64_t count,
                    const DtypeInfo *format, bool exact, double *scores);

/* How an output's elements are judged, beyond their budgets. */
typedef struct {
    bool exact;       /* as in score_elements */
    bool rejects_nan; /* every input is finite, so NaN fails even where the budget is unbounded */
    bool allows_nan;  /* an input is not, so what it makes NaN or infinite may be either */
    bool must_spread; /* and must not be finite */

} PassRule;

PassRule pass_rule(const CaseData *data, TensorId tensor);

/* As score_elements, under the whole rule. `scores` must not be `got`. */
void score_by_rule(const double *got, const double *want, const double *budget, int64_t count,
                   const DtypeInfo *format, PassRule rule, double *scores);

/* Adds some elements of an output to its comparison. */
void compare(Comparison *comparison, const Values *got, const Expected *expected, PassRule rule);

/* Adds a comparison of the elements that come after. */
void comparison_merge(Comparison *all, const Comparison *later);

/* What a direction's reference leaves for the checks that follow. The forward's outputs go among
 * the inputs, for the backward; the budgets of dgamma and dbeta are for the differences. */
Kept kept_for_later(CaseData *data, Direction direction);

/* Leaves the forward's outputs among the inputs, where no forward is judged. */
bool save_forward(CaseData *data);

/* Compares every output of one direction with the reference. `kept` may be NULL. False if memory
 * runs out. */
bool judge(const CaseData *data, Direction direction, const Tensors *got, Kept *kept,
           Comparisons *comparisons);

/* The outputs that have an element outside its budget. */
TensorSet wrong_tensors(const Comparisons *comparisons);

Outcome comparison_outcome(const Comparison *comparison);
