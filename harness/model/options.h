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
    OPT_ROW_SCALE,
    OPT_PRE_SCALE,
    OPT_DROPOUT,
    OPT_PRE_BIAS,
    OPT_SECOND_INPUT,
    OPT_PRE_SKIP,
    OPT_GROUP_RESIDUAL,
    OPT_SUM,
    OPT_GATE_BEFORE,
    OPT_ROW_GROUPS,
    OPT_SECOND_OUTPUT,
    OPT_MODULATE,
    OPT_NO_MOD_SHIFT,
    OPT_ADDEND,
    OPT_SILU,
    OPT_GELU,
    OPT_RELU,
    OPT_GATE_AFTER,
    OPT_QUANT_STATIC,
    OPT_QUANT_ROWS,
    OPT_QUANT_BLOCKS,
    OPT_AMAX,
    OPT_AMAX_BOUND,
    OPT_HEAD_VIEW,
    OPT_OWN_Y_DTYPE,
    OPTION_COUNT
} Option;

/* The planner turns each option from here on on and off, unless it is `only_chosen`. */
enum { FIRST_ADDED_OPTION = OPT_EMPTY + 1 };

typedef uint64_t OptionSet;
_Static_assert(OPTION_COUNT < 64, "an OptionSet has a bit for each option");
#define OPTION(option) ((OptionSet)1 << (option))

/* The options from `first` to `last`. */
#define OPTIONS_FROM(first, last) (2 * OPTION(last) - OPTION(first))
#define FUSIONS OPTIONS_FROM(OPT_ROW_SCALE, OPT_OWN_Y_DTYPE)
#define BEFORE_RESIDUAL OPTIONS_FROM(OPT_ROW_SCALE, OPT_PRE_SKIP)
#define ACTIVATIONS OPTIONS_FROM(OPT_SILU, OPT_RELU)
#define GATES (OPTION(OPT_GATE_BEFORE) | OPTION(OPT_GATE_AFTER))
#define QUANTIZERS OPTIONS_FROM(OPT_QUANT_STATIC, OPT_QUANT_BLOCKS)
#define COMPUTED_SCALES (OPTION(OPT_QUANT_ROWS) | OPTION(OPT_QUANT_BLOCKS))

#define FUSION_FLAGS ((2 * NC_PRE_SKIP - NC_SILU) | (2 * NC_OWN_Y_DTYPE - NC_ADDEND))

/* The fusions that change the formula, and not only the shapes and types of its tensors. */
#define FUSED_STAGES                                                                               \
    (FUSIONS & ~(OPTION(OPT_GROUP_RESIDUAL) | OPTION(OPT_ROW_GROUPS) | OPTION(OPT_HEAD_VIEW) |     \
                 OPTION(OPT_OWN_Y_DTYPE)))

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
    OptionSet varies;   /* it has no meaning without one of these */
    OptionSet rivals;   /* a call has at most one of it and these */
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
     "the residual has x's dtype", "the residual is f32", .needs = TENSOR(SUM),
     .implies = NC_RESIDUAL,
     .in_f32 = TENSOR(RESIDUAL) | TENSOR(SUM) | TENSOR(DSUM) | TENSOR(DRESIDUAL)},
    {"dresidual", FLAG(NC_DRESIDUAL, 2), ROW_OPS,
     "dresidual is not wanted", "dresidual is wanted", .needs = TENSOR(RESIDUAL) | TENSOR(DX),
     .implies = NC_RESIDUAL, .adds = TENSOR(DRESIDUAL)},
    {"view", .ops = ANY_OP, .when_off = "tensors start with their storage",
     .when_on = "tensors start inside their storage", .only_chosen = true},
    {"forward-only", .ops = ANY_OP, .removes = INCOMING_GRADIENTS | GRADIENTS, .only_chosen = true},
    {"row-scale", FLAG(NC_ROW_SCALE, 2), ROW_OPS,
     "there is no row_scale", "there is a row_scale", .adds = TENSOR(ROW_SCALE)},
    {"pre-scale", FLAG(NC_PRE_SCALE, 2), OPS_WITHIN_SAMPLE,
     "there is no pre_scale", "there is a pre_scale", .adds = TENSOR(PRE_SCALE)},
    {"dropout", FLAG(NC_DROPOUT, 2), ROW_OPS,
     "there is no dropout", "there is dropout", .adds = TENSOR(MASK), .rivals = OPTION(OPT_INFERENCE)},
    {"pre-bias", FLAG(NC_PRE_BIAS, 2), OPS_WITHIN_SAMPLE,
     "there is no pre_bias", "there is a pre_bias", .adds = TENSOR(PRE_BIAS)},
    {"second-input", FLAG(NC_SECOND_INPUT, 2), ROW_OPS,
     "there is no x1", "there is an x1", .adds = TENSOR(X1)},
    {"pre-skip", FLAG(NC_PRE_SKIP, 2), OPS_WITHIN_SAMPLE,
     "there is no pre_skip", "there is a pre_skip", .adds = TENSOR(PRE_SKIP)},
    {"group-residual", FLAG(NC_GROUP_RESIDUAL, 2), CHANNEL_OPS,
     "there is no residual", "there is a residual", .adds = TENSOR(RESIDUAL) | TENSOR(SUM)},
    {"sum", FLAG(NC_SUM, 2), ANY_OP,
     "no sum is stored without a residual", "a sum is stored without a residual",
     .adds = TENSOR(SUM), .rivals = OPTION(OPT_RESIDUAL) | OPTION(OPT_GROUP_RESIDUAL)},
    {"gate-before", FLAG(NC_GATE_BEFORE, 2), ANY_OP,
     "no gate comes before the norm", "a gate comes before the norm",
     .adds = TENSOR(GATE), .rivals = GATES},
    {"row-groups", FLAG(NC_ROW_GROUPS, 2), ROW_OPS_WITH_GAMMA,
     .when_off = "all rows share gamma", .when_on = "gamma differs by group"},
    {"second-output", FLAG(NC_SECOND_OUTPUT, 2), ROW_OPS_WITH_GAMMA,
     "there is no y1", "there is a y1", .adds = TENSOR(GAMMA1) | TENSOR(Y1)},
    {"modulate", FLAG(NC_MODULATE, 2), OPS_WITHIN_SAMPLE,
     "there is no modulation", "there is modulation", .adds = TENSOR(MOD_SCALE) | TENSOR(MOD_SHIFT)},
    {"no-mod-shift", FLAG(NC_NO_MOD_SHIFT, 2), OPS_WITHIN_SAMPLE,
     "mod_shift is not left out", "mod_shift is left out",
     .removes = TENSOR(MOD_SHIFT), .varies = OPTION(OPT_MODULATE)},
    {"addend", FLAG(NC_ADDEND, 2), ANY_OP,
     "there is no addend", "there is an addend", .adds = TENSOR(ADDEND)},
    {"silu", FLAG(NC_SILU, 2), ANY_OP, "there is no SiLU", "there is SiLU", .rivals = ACTIVATIONS},
    {"gelu", FLAG(NC_GELU, 2), ANY_OP, "there is no GELU", "there is GELU", .rivals = ACTIVATIONS},
    {"relu", FLAG(NC_RELU, 2), ANY_OP, "there is no ReLU", "there is ReLU", .rivals = ACTIVATIONS},
    {"gate-after", FLAG(NC_GATE_AFTER, 2), ANY_OP,
     "no gate comes after the norm", "a gate comes after the norm",
     .adds = TENSOR(GATE), .rivals = GATES},
    {"quant-static", FLAG(NC_QUANT_STATIC, 2), ANY_OP,
     "no scale is given", "a scale is given", .adds = TENSOR(Y_SCALE), .rivals = QUANTIZERS},
    {"quant-rows", FLAG(NC_QUANT_ROWS, 2), ROW_OPS,
     "there are no scales by row", "there are scales by row",
     .adds = TENSOR(Y_SCALE), .rivals = QUANTIZERS},
    {"quant-blocks", FLAG(NC_QUANT_BLOCKS, 2), ROW_OPS,
     "there are no scales by block", "there are scales by block",
     .adds = TENSOR(Y_SCALE), .rivals = QUANTIZERS},
    {"amax", FLAG(NC_AMAX, 2), ANY_OP, "there is no amax", "there is an amax",
     .adds = TENSOR(AMAX), .varies = OPTION(OPT_QUANT_STATIC)},
    {"amax-bound", FLAG(NC_AMAX_BOUND, 2), ROW_OPS, "there is no amax_bound", "there is an amax_bound",
     .adds = TENSOR(AMAX_BOUND), .varies = COMPUTED_SCALES},
    {"head-view", FLAG(NC_HEAD_VIEWS, 2), ROW_OPS,
     .when_off = "x has one outer stride", .when_on = "x is cut from wider rows"},
    {NULL, FLAG(NC_OWN_Y_DTYPE, 2), ANY_OP,
     "y has x's dtype", "y has a dtype of its own", .rivals = QUANTIZERS},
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
    FLAG(NC_GELU_TANH, 2),
    FLAG(NC_SIGMOID_GATE, 2),
    FLAG(NC_APPROXIMATE_TANH, 2),
    FLAG(NC_PLAIN_MOD_SCALE, 2),
    FLAG(NC_INVERSE_SCALE, 2),
    FLAG(NC_BACKWARD_FROM_Y, 2),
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
