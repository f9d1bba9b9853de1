/* A kind of fault, in each of the forms that kernels give it. A hypothesis is one form of one kind,
 * in one stage. */
#pragma once

#include "checks/compare.h"

typedef struct FaultKind FaultKind;

typedef struct {
    const FaultKind *kind;
    const StageInfo *stage;
    int form;
} Hypothesis;

/* The outputs that are to be explained. */
typedef struct {
    const CaseData *data;
    Direction direction;
    const Tensors *got;
    const Comparisons *comparisons; /* with the true reference */
    TensorSet wrong;
    const double *means, *variances; /* the true ones, for each group */
} WrongOutputs;

/* One hypothesis, tried on them. All that it may change is its own. */
struct Trial {
    const WrongOutputs *seen;
    const StageInfo *stage;
    int form;
    Computation computation;
    Fault fault;
    Tensors got;
    Pool pool;
    /* What `prepare` works out for the hooks. */
    int64_t amount;
    double value;
    int64_t key; /* if not 0, forms with the same key are the same fault in this case */
};

/* The experiment that could refute a kind, which explain/controls.c makes. */
typedef enum {
    NO_CONTROL,
    RIGHT_ON_EXACT_SUMS, /* the kernel is right where no sum has to round */
    RIGHT_ON_MILD_DATA,  /* and where nothing cancels */
    WRONG_AT_LARGE_EPS   /* a tiny eps is as good as none, wherever it stands */
} Control;

struct FaultKind {
    Cause cause; /* CAUSE_UNKNOWN stands for the stage's `if_skipped` */
    TensorSet affects;

    /* A kind that every stage inherits counts its forms at each one. Any other is of the norm, and
     * has a fixed number. */
    int (*forms_at)(const StageInfo *stage);
    int forms;

    /* Either a text for each form, or a function. They complete "y matches ...". */
    const char *const *texts;
    Text (*describe)(Hypothesis hypothesis, double fitted);

    /* False if this form cannot apply to the case, or would change nothing. May be NULL. */
    bool (*prepare)(Trial *trial);
    FaultSites at;
    /* Changes one expected value or its budget, just before the comparison. */
    void (*adjust)(const Trial *trial, TensorId tensor, double got, Estimate *expected);

    /* Of a loose kind: whether some exact form of it gives these very values. A fit is sharp only
     * if so. May be NULL. */
    bool (*reproduces)(const WrongOutputs *seen);

    Control control;
    bool for_long_sums; /* it is tried on groups that are too long to try the others on */
    bool moves_outputs; /* it may expect the right value, but in another place */
    bool fitted;        /* `value` is a free parameter, which the failures must agree on */
    bool loose;         /* it widens the budget, and so can fit by vagueness */
    bool unrefutable;   /* no case can fit it sharply, as it allows the wrong elements anything */
    bool ignores_data;  /* it shows on any data, and not only where terms cancel */
    bool needs_values;  /* an exact kind that may show only on zeros or extreme values */
    bool catch_all;     /* it covers much that is something else, so one misfit rules it out */
};

#define TEXTS(...)                                                                                 \
    .texts = (const char *const[]) {                                                               \
        __VA_ARGS__                                                                                \
    }

/* The outputs that depend on the statistics. */
#define NORMALIZED_OUTPUTS (ALL_OUTPUTS & ~(TENSOR(SUM) | TENSOR(DBETA)))

/* dx, and the gradients of whatever else goes into the norm. */
#define INPUT_GRADIENTS (GRADIENTS & X_SHAPED_TENSORS)

/* Whether the subject works out its statistics in this direction, instead of being given them; and
 * whether it does so from x. */
bool computes_statistics(const Trial *trial);
bool sums_statistics(const Trial *trial);

/* For a fault in how x is read: a backward is handed the statistics of x as it really is. */
void keep_given_statistics(const Trial *trial, Norm *norm);

/* The outputs that a kind can spoil in a case. A fusion carries a fault in y or dx further. */
TensorSet affected_outputs(const FaultKind *kind, const Case *c);

/* Gives the stage of mod_shift the fault of mod_scale's. False if the call has no shift. */
bool extend_to_mod_shift(Trial *trial);

/* The sum of (x - about)^2 over some of the group's elements. */
double squares_about(const Norm *norm, double about, int64_t first, int64_t count);

/* The sample that element `i` of a group is in. */
int64_t sample_of(const Group *group, int64_t i);

static inline const OpInfo *trial_op(const Trial *trial) {
    return &OPS[trial->seen->data->c.op];
}
