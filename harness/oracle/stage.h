/* A stage maps values with their error bounds to others, forward and backward. It keeps all that it
 * works out in its own state. It takes its sums and operands through this file, and so has sites
 * where a diagnosis can put a fault, though it holds no faulty code itself. */
#pragma once

#include "oracle/broadcast.h"
#include "oracle/curves.h"
#include "results/causes.h"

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
    /* These give the gradients of its input, and of its operand. Those of an operand that is
     * broadcast are the terms of its sums, which the pipeline takes. */
    Bounded (*backward)(Stage *stage, const Group *group, Bounded d_out);
    Bounded (*operand_gradient)(Stage *stage, const Group *group, Bounded d_out);

    /* Its outputs that are not shaped like x. Those with an entry for each group are read after
     * that group. The others are read at the end, from sums that each group has been added to. */
    TensorSet outputs;
    void (*open_sums)(Stage *stage, Direction direction, Pool *pool);
    void (*accumulate)(Stage *stage, Direction direction);
    void (*merge)(Stage *stage, const Stage *later); /* for what is no sum */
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
    OptionSet options;              /* if any: a call must also have one of these */
    TensorId mask;                  /* of dropout on its operand; X if there is none */
    bool is_fixed;                  /* no typo could move it past another */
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
    /* Sees the slopes of an activation or a gate. */
    void (*slopes)(const Trial *trial, const double *at, const double *values, double *slopes,
                   int64_t count);
    /* Inside the normalize stage, each just after the step that it is named for. */
    NormHook *operands, *statistics, *y, *means, *dx;
} FaultSites;

typedef struct {
    const Trial *trial;
    const StageInfo *stage; /* where it is */
    FaultSites at;
    bool skipped, late; /* that stage is left out, or comes after the next one */
    bool skipped_in_backward;
    const StageInfo *also; /* another stage that has the same fault, or NULL */
} Fault;

static inline bool fault_is_in(const Fault *fault, const StageInfo *stage) {
    return fault && (fault->stage == stage || fault->also == stage);
}

/* The constants of the fusions. */
typedef struct {
    Curve activation, gate;
    double mod_offset; /* modulation multiplies by this plus mod_scale */
    double kept_scale; /* dropout multiplies what it keeps by this */
    bool inverts_mask;
    ScaleFormat scale_format;
    double qmax;            /* that a scale is computed for */
    double lowest, highest; /* that codes are clamped to */
    bool inverse_scale, ignores_sign, ignores_bound, ignores_earlier_amax;
} Formula;

/* Moves each element of an operand that is shaped like x, within one group. */
typedef struct {
    TensorId tensor;
    double step;
    const double *along;
} Nudge;

/* What the oracle is to compute. A hypothesis varies its own copy. */
typedef struct {
    const CaseData *data;
    Tensors inputs;
    Precision precision;
    double momentum;
    Formula formula;
    bool leaves_out_quantizer;
    const Nudge *nudge; /* or NULL */
    const Fault *fault; /* or NULL */
} Computation;

/* The right formula, on the case's own inputs. */
Computation computation_of(const CaseData *data);

/* The same for judging some outputs. A forward's masks and scales are the kernel's own. */
Computation computation_for(const CaseData *data, Direction direction, const Tensors *got);

bool stage_is_in(const StageInfo *stage, const Computation *computation);

/* Some elements of an output that does not go on to the next stage. */
typedef struct {
    TensorId tensor; /* or NO_TENSOR */
    Slice slice;
    Bounded values;
} SideOutput;

struct Stage {
    const StageInfo *info;
    const Computation *computation;
    void *state;
    bool result_is_used; /* if not, `forward` need only prepare for `backward` */
    ParameterSums *sums; /* once they are open; the walk merges those of its parts */
    int sum_count;
    Norm *norm;                 /* the normalize stage's state */
    SideOutput side;            /* of the latest step, for the pipeline to show */
    BroadcastMap map;           /* of an operand that is broadcast */
    BroadcastSums operand_sums; /* for its gradient, once they are open */
};

/* The sum that the stage numbers `sum`, over the group's divisor. */
double stage_mean(const Stage *stage, const Group *group, int sum, const Terms *terms);

/* Gives each element its entry of an operand; 0 if the operand is absent. */
void stage_load(const Stage *stage, const Group *group, TensorId operand, double *to);

/* The gradient that the call wants of an operand that is no parameter of the norm; or NO_TENSOR. */
TensorId stage_operand_gradient(const Stage *stage);

/* The fault's sites if it is in this stage, or else sites that are all NULL. */
const FaultSites *stage_fault(const Stage *stage);
