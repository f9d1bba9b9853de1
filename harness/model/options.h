/* The table of the ways in which a call can differ from the plain one, and the names of the flags
 * of normcheck.h. Ids, declarations, the planner, shrinking and Python all follow from it. */
#pragma once

#include "include/normcheck.h"
#include "model/ops.h"

/* Their order is that of the words in an id, so new ones go at the end. */
typedef enum {
    OPT_NO_GAMMA,
    OPT_NO_BETA,
    OPT_RMS_BETA,
    OPT_NO_DX,
    OPT_NO_DGAMMA,
    OPT_NO_DBETA,
    OPT_INFERENCE,
    OPT_RUNNING,
    OPT_RESIDUAL,
    OPT_DSUM,
    OPT_IN_PLACE,
    OPT_IN_PLACE_GRAD,
    OPT_STREAM,
    OPT_GUARD_START,
    OPT_PADDED,
    OPT_UNALIGNED,
    OPT_CHANNELS_LAST,
    OPT_MIXED_LAYOUTS,
    OPT_EMPTY,
    OPT_F32_RESIDUAL,
    OPT_DRESIDUAL,
    OPT_VIEW,
    OPT_FORWARD_ONLY,
    OPTION_COUNT
} Option;

/* The planner turns each option from here on on and off, unless it is `only_chosen`. */
enum { FIRST_ADDED_OPTION = OPT_EMPTY + 1 };

typedef uint64_t OptionSet;
_Static_assert(OPTION_COUNT < 64, "an OptionSet has a bit for each option");
#define OPTION(option) ((OptionSet)1 << (option))

typedef struct {
    uint64_t bit;
    const char *name;
    int edition; /* the first that draws it */
} Flag;
#define FLAG(flag, edition)                                                                        \
    { flag, #flag, edition }

typedef struct {
    const char *word; /* in an id; NULL for one that follows from the shape and the strides */
    Flag flag;        /* what a subject must declare to be given it */
    OpClass ops;
    const char *when_off, *when_on; /* these complete "fails when ..." */
    TensorSet needs;                /* it has no meaning without all of these */
    uint64_t implies;               /* flags that declaring it declares too */
    TensorSet adds, removes;
    TensorSet in_place; /* outputs that it puts over an input */
    TensorSet in_f32;   /* tensors that it keeps in f32 beside a narrower x */
    bool only_chosen;   /* it is in a few chosen cases, and not among the pairs */
} OptionInfo;

/* clang-format off */
static const OptionInfo OPTIONS[] = {
    {"no-gamma", FLAG(NC_OPTIONAL_AFFINE, 1), OPS_WITH_GAMMA,
     "gamma is present", "gamma is absent", .removes = TENSOR(GAMMA)},
    {"no-beta", FLAG(NC_OPTIONAL_AFFINE, 1), OPS_WITH_BETA,
     "beta is present", "beta is absent", .removes = TENSOR(BETA)},
    {"beta", FLAG(NC_RMS_BETA, 1), OPS_WITH_GAMMA_ALONE,
     "RMS norm has no beta", "RMS norm has a beta", .adds = TENSOR(BETA)},
    {"no-dx", FLAG(NC_OPTIONAL_GRADS, 1), OPS_WITH_GAMMA,
     "dx is wanted", "dx is not wanted", .needs = TENSOR(DY), .removes = TENSOR(DX)},
    {"no-dgamma", FLAG(NC_OPTIONAL_GRADS, 1), OPS_WITH_GAMMA,
     "dgamma is wanted", "dgamma is not wanted",
     .needs = TENSOR(DY) | TENSOR(GAMMA), .removes = TENSOR(DGAMMA)},
    {"no-dbeta", FLAG(NC_OPTIONAL_GRADS, 1), OPS_WITH_GAMMA,
     "dbeta is wanted", "dbeta is not wanted",
     .needs = TENSOR(DY) | TENSOR(BETA), .removes = TENSOR(DBETA)},
    {"inference", FLAG(NC_INFERENCE, 1), ANY_OP,
     "it is training", "it is inference", .removes = SAVED_STATISTICS},
    {"running", FLAG(NC_RUNNING_STATS, 1), OPS_THAT_MAY_RUN,
     "there are no running statistics", "there are running statistics", .adds = RUNNING_STATISTICS},
    {"residual", FLAG(NC_RESIDUAL, 1), ROW_OPS,
     "there is no residual", "there is a residual", .adds = TENSOR(RESIDUAL) | TENSOR(SUM)},
    {"dsum", FLAG(NC_RESIDUAL, 1), ROW_OPS,
     "there is no dsum", "there is a dsum", .needs = TENSOR(SUM) | TENSOR(DX), .adds = TENSOR(DSUM)},
    {"in-place", FLAG(NC_IN_PLACE, 1), ANY_OP,
     "y is not over x", "y is over x", .in_place = TENSOR(Y) | TENSOR(SUM)},
    {"in-place-grad", FLAG(NC_IN_PLACE_GRAD, 1), ANY_OP,
     "dx is not over dy", "dx is over dy", .needs = TENSOR(DX), .in_place = TENSOR(DX)},
    {"stream", FLAG(NC_STREAMS, 1), ANY_OP,
     .when_off = "no stream is given", .when_on = "a stream is given"},
    {"guard-start", .ops = ANY_OP,
     .when_off = "tensors end at a guard", .when_on = "tensors start at a guard"},
    {NULL, FLAG(NC_STRIDED, 1), ROW_OPS,
     .when_off = "rows are dense", .when_on = "rows are padded"},
    {NULL, FLAG(NC_UNALIGNED, 1), ANY_OP,
     .when_off = "tensors are aligned", .when_on = "a tensor is unaligned"},
    {NULL, FLAG(NC_CHANNELS_LAST, 1), CHANNEL_OPS,
     .when_off = "tensors are contiguous", .when_on = "a tensor is channels-last"},
    {NULL, FLAG(NC_MIXED_LAYOUTS, 1), CHANNEL_OPS,
     "layouts are alike", "layouts are mixed", .implies = NC_CHANNELS_LAST},
    {NULL, FLAG(NC_EMPTY, 1), .ops = ANY_OP},
    {"f32-residual", FLAG(NC_F32_RESIDUAL, 2), ROW_OPS,
     "the residual has x's dtype", "the residual is f32", .needs = TENSOR(RESIDUAL),
     .implies = NC_RESIDUAL,
     .in_f32 = TENSOR(RESIDUAL) | TENSOR(SUM) | TENSOR(DSUM) | TENSOR(DRESIDUAL)},
    {"dresidual", FLAG(NC_DRESIDUAL, 2), ROW_OPS,
     "dresidual is not wanted", "dresidual is wanted", .needs = TENSOR(RESIDUAL) | TENSOR(DX),
     .implies = NC_RESIDUAL, .adds = TENSOR(DRESIDUAL)},
    {"view", .ops = ANY_OP, .when_off = "tensors start with their storage",
     .when_on = "tensors start inside their storage", .only_chosen = true},
    {"forward-only", .ops = ANY_OP, .removes = INCOMING_GRADIENTS | GRADIENTS, .only_chosen = true},
};
/* clang-format on */
_Static_assert(COUNT_OF(OPTIONS) == OPTION_COUNT, "each option has a row");

/* A convention holds for all of a subject's calls, so it is no part of a case. */
static const Flag CONVENTIONS[] = {
    FLAG(NC_ADDS_TO_DX, 1),
    FLAG(NC_ADDS_TO_DPARAMS, 1),
    FLAG(NC_F32_PARAMS, 1),
    FLAG(NC_ZERO_CENTERED_GAMMA, 1),
    FLAG(NC_NO_AFFINE, 1),
    FLAG(NC_NO_SAVED_STATS, 1),
    FLAG(NC_NARROW_INTERMEDIATES, 1),
    FLAG(NC_ONE_PASS_VARIANCE, 1),
    FLAG(NC_DETERMINISTIC, 1),
    FLAG(NC_COMPILES_PER_SHAPE, 1),
    FLAG(NC_NO_BETA, 1),
    FLAG(NC_EPS_AS_FLOOR, 2),
    FLAG(NC_BATCH_INVARIANT, 2),
    FLAG(NC_STOCHASTIC_ROUNDING, 2),
    FLAG(NC_SHIFTED_VARIANCE, 2),
};
enum { CONVENTION_COUNT = COUNT_OF(CONVENTIONS) };

#define FOR_EACH_OPTION(option, options)                                                           \
    for (Option option = __builtin_ctzll((options) | OPTION(OPTION_COUNT));                        \
         (option) < OPTION_COUNT;                                                                  \
         (option) =                                                                                \
             __builtin_ctzll(((options) & (~(OptionSet)1 << (option))) | OPTION(OPTION_COUNT)))
#define ALL_OPTIONS (OPTION(OPTION_COUNT) - 1)

/* The call flags that these options need, and those that these flags imply. */
uint64_t option_flags(OptionSet options);
uint64_t implied_flags(uint64_t flags);

/* The call flags that an edition draws. */
uint64_t flags_of_edition(int edition);

/* The name of the lowest of some call flags or conventions, or NULL if it is neither. */
const char *flag_name(uint64_t flags);
uint64_t flag_named(const char *name); /* or 0 */
