/* A stage maps values with their error bounds to others, forward and backward. It keeps all that it
 * works out in its own state. It takes its sums and operands through this file, and so has sites
 * where a diagnosis can put a fault, though it holds no faulty code itself. */
#pragma once

#include "oracle/parameter_sums.h"
#include "oracle/rounding.h"
#include "results/causes.h"

/* Values, and how far correct arithmetic can move each. With no errors they are exact. */
typedef struct {
    double *value, *error;
} Bounded;

typedef struct {
    double value, error;
} Estimate;

typedef struct Stage Stage;

/* Some sums that a stage takes over each group, and that one typo could spoil together. */
typedef struct {
    const char *name;
    Direction direction;
    unsigned sums; /* a set of the stage's own numbers for them */
} SumSite;

/* The pipeline calls `reduce` on a whole group, then `forward` on each of its pieces. For a
 * gradient it calls both on the whole group, and then `backward`. A stage that takes no sum and
 * keeps no state needs only `forward` and its gradients. */
typedef struct {
    size_t state_size;
    void (*open)(Stage *stage, Pool *pool);
    void (*reduce)(Stage *stage, const Group *group, Bounded in);
    void (*forward)(Stage *stage, const Group *piece, Bounded in, Bounded out);
    /* These give the gradients of its input, and of an operand that is shaped like x. */
    Bounded (*backward)(Stage *stage, const Group *group, Bounded d_out);
    Bounded (*operand_gradient)(Stage *stage, const Group *group, Bounded d_out);

    /* Its outputs that are not shaped like x. Those with an entry for each group are read after
     * that group. The others are read at the end, from sums that each group has been added to. */
    TensorSet outputs;
    void (*open_sums)(Stage *stage, Direction direction, Pool *pool);
    void (*accumulate)(Stage *stage, Direction direction);
    Estimate (*output)(const Stage *stage, TensorId tensor, int64_t entry);

    const SumSite *sum_sites;
    int sum_site_count;
} StageKind;

/* A row of the table of stages. */
typedef struct {
    const char *name;
    const StageKind *kind;
    TensorId needs;                 /* a call has the stage if it has this tensor */
    TensorSet operands;             /* the inputs that it reads */
    TensorSet operands_in_backward; /* and those that its gradients depend on */
    TensorId result;                /* the tensor that its result is stored in, or NO_TENSOR */
    Cause if_skipped;               /* CAUSE_UNKNOWN if no kernel could leave it out */
} StageInfo;

typedef struct {
    double total, divisor;
} Quotient;

/* What a fault does at each kind of site. Any may be NULL. */
typedef struct Trial Trial;
typedef struct Norm Norm;
typedef void NormHook(const Trial *trial, Norm *norm);
typedef struct {
    void (*sum)(const Trial *trial, const Group *group, int sum, const Terms *terms,
                Quotient *mean);
    /* Gives the entry of an operand that element `i` takes, in place of the `right` one. */
    int64_t (*lookup)(const Trial *trial, const Group *group, TensorId operand, int64_t i,
                      int64_t right);
    /* Sees an operand once it is loaded, and a result before it is stored. */
    void (*values)(const Trial *trial, TensorId tensor, double *values, int64_t count);
    /* Inside the normalize stage, each just after the step that it is named for. */
    NormHook *operands, *statistics, *y, *means, *dx;
} FaultSites;

typedef struct {
    const Trial *trial;
    const StageInfo *stage; /* where it is */
    FaultSites at;
    bool skipped, late; /* that stage is left out, or comes after the next one */
} Fault;

/* What the oracle is to compute. A hypothesis varies its own copy. */
typedef struct {
    const CaseData *data;
    Tensors inputs;
    Precision precision;
    double momentum;
    const Fault *fault; /* or NULL */
} Computation;

/* The right formula, on the case's own inputs. */
Computation computation_of(const CaseData *data);

struct Stage {
    const StageInfo *info;
    const Computation *computation;
    void *state;
    bool result_is_used; /* if not, `forward` need only prepare for `backward` */
    ParameterSums *sums; /* once they are open; the walk merges those of its parts */
    int sum_count;
};

/* The sum that the stage numbers `sum`, over the group's divisor. */
double stage_mean(const Stage *stage, const Group *group, int sum, const Terms *terms);

/* Gives each element its entry of an operand; 0 if the operand is absent. */
void stage_load(const Stage *stage, const Group *group, TensorId operand, double *to);

/* The fault's sites if it is in this stage, or else sites that are all NULL. */
const FaultSites *stage_fault(const Stage *stage);
