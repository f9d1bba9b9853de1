/* A family of hypotheses: one kind of fault, in each of the forms that kernels give it. */
#pragma once

#include "diagnose/diagnose.h"

/* The trial of one hypothesis. A family may change the inputs, the momentum, the oracle's group and
 * `got`: all are put back afterwards. */
typedef struct {
    Oracle *oracle;
    CaseData *problem;
    Direction direction;
    TensorSet wrong;
    Tensors got;
    const Comparisons *comparisons;
    const double *means, *variances; /* the true ones, for each group */
    Evidence *evidence;
    Pool *pool;

    int form;
    int64_t amount; /* whatever `prepare` works out for `apply` */
    double value;
    int64_t key; /* if not 0, forms with the same key are the same fault in this case */
} Fit;

typedef struct {
    Cause cause;
    int forms;
    TensorSet affects;
    /* False if this form cannot apply to the case, or would change nothing. May be NULL. */
    bool (*prepare)(Fit *fit);
    void (*apply)(const Fit *fit, Group *g, Step step);
    /* Either a text for each form, or a function. */
    const char *const *texts;
    Text (*describe)(int form, double fitted);
    /* Changes one expected value or its budget, just before the comparison. */
    void (*adjust)(const Fit *fit, TensorId tensor, double got, double *value, double *budget);
    bool loose;
} Family;

#define TEXTS(...)                                                                                 \
    .texts = (const char *const[]) {                                                               \
        __VA_ARGS__                                                                                \
    }
#define COMPUTED_OUTPUTS                                                                           \
    (TENSOR(Y) | SAVED_STATISTICS | RUNNING_STATISTICS | TENSOR(DX) | TENSOR(DGAMMA))
extern const Family UNBIASED_VARIANCE, BIASED_RUNNING_VARIANCE, EPS_OUTSIDE_ROOT, WRONG_EPS,
    FITTED_EPS, WRONG_CENTERING, WRONG_STATISTIC, WRONG_AFFINE;
extern const Family DROPPED_ELEMENTS, DROPPED_FROM_DX, DROPPED_ROWS, PADDING_COUNTED, PADDING_IN_DX,
    WRONG_REMAINDER, RUNS_PAST_GROUP;
extern const Family MISSING_DX_TERM, EXTRA_DX_TERM, WRONG_DX_TERM, WRONG_DGAMMA_TERM,
    BATCH_NOT_SUMMED, OVERWRITES;
extern const Family GAMMA_INDEX, GAMMA_INDEX_IN_DX, STATS_INDEX, LAYOUT_IGNORED;
extern const Family WRONG_DIVISOR, WRONG_ROOT, WRONG_MOMENTUM, RESIDUAL_IGNORED;
extern const Family TRUNCATING_STORE, TRUNCATING_IN_PART, ONE_PASS_VARIANCE, NARROW_INTERMEDIATES,
    NARROW_ACCUMULATOR, NARROW_PARTIAL_SUMS, INTERMEDIATE_OVERFLOW;

const Family *hypothesis_family(int hypothesis, int *form);

/* Whether the subject works out its statistics in this direction, instead of being given them. */
bool computes_statistics(const Fit *fit);

void set_statistics(Group *g, double mean, double var);
/* For a fault in how x is read: a backward is handed the statistics of x as it really is. */
void keep_given_statistics(const Fit *fit, Group *g, Step step);

/* The sum of (x - about)^2 over some of the group's elements. */
double squares_about(const Group *g, double about, int64_t first, int64_t count);
