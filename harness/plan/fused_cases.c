#include "plan/fused_cases.h"

#include "model/case_id.h"
#include "model/resize_case.h"

typedef struct {
    OptionSet fusions;  /* it is for each of these */
    const char *values; /* as in an id */
    bool leaves_f16;    /* so a subject with f16 intermediates is spared it */
} FusedValues;

static const FusedValues VALUES[] = {
    /* exp overflows at either end, and a zero is ReLU's kink. */
    {GATES, "gate:outlier", true},
    {GATES, "gate:zero", false},
    {GATES, "gate:some-zero", false},
    {GATES, "gate:negative", false},
    {GATES, "gate:nan", false},
    {ACTIVATIONS, "gamma:outlier", true},
    {ACTIVATIONS, "gamma:small", true},
    {ACTIVATIONS, "beta:negative", false},
    {ACTIVATIONS, "gamma:zero,beta:zero", false},
    /* As adaLN-Zero starts, and as it may end. */
    {OPTION(OPT_MODULATE), "mod_scale:zero,mod_shift:zero", false},
    {OPTION(OPT_MODULATE), "mod_scale:small", true},
    {OPTION(OPT_MODULATE), "mod_scale:outlier", true},
    {OPTION(OPT_MODULATE), "mod_scale:negative", false},
    {OPTION(OPT_MODULATE), "mod_scale:nan", false},
    {OPTION(OPT_MODULATE), "mod_shift:outlier", true},
    {OPTION(OPT_ROW_SCALE), "row_scale:some-zero", false}, /* stochastic depth */
    {OPTION(OPT_PRE_SCALE), "pre_scale:zero", false},
    {OPTION(OPT_PRE_SCALE), "pre_scale:small", true}, /* as a layer scale starts */
    {OPTION(OPT_PRE_SCALE), "pre_scale:normal", false},
    {OPTION(OPT_PRE_BIAS), "pre_bias:zero", false},
    {OPTION(OPT_PRE_BIAS), "pre_bias:outlier", true},
    {OPTION(OPT_PRE_SKIP), "pre_skip:outlier", true},
    {OPTION(OPT_PRE_SKIP), "pre_skip:nan", false},
    {OPTION(OPT_ADDEND), "addend:zero", false},
    {OPTION(OPT_ADDEND), "addend:outlier", true},
    {OPTION(OPT_SECOND_INPUT), "x1:outlier", true},
    {OPTION(OPT_SECOND_INPUT), "x:zero", false},
    {OPTION(OPT_SECOND_OUTPUT), "dy:zero", false},
    {OPTION(OPT_SECOND_OUTPUT), "gamma1:zero", false},
    /* Rows of zeros; one element that leaves the others subnormal codes; a largest that is
     * negative; saturation; ties. */
    {QUANTIZERS, "x:some-zero,residual:zero,beta:zero", false},
    {QUANTIZERS, "gamma:zero,beta:zero", false},
    {QUANTIZERS, "gamma:margins,beta:margins", false},
    {QUANTIZERS, "gamma:small,beta:zero", true},
    {QUANTIZERS, "gamma:outlier", true},
    {QUANTIZERS, "gamma:mixed,beta:zero", true},
    {QUANTIZERS, "x:outlier", true},
    {QUANTIZERS, "x:negative", false},
    {OPTION(OPT_QUANT_STATIC), "y_scale:large", true},
    {OPTION(OPT_QUANT_STATIC), "y_scale:small", true},
    {OPTION(OPT_QUANT_STATIC), "gamma:zero,beta:halves,y_scale:one", false},
    {OPTION(OPT_QUANT_STATIC), "x:one,gamma:halves,y_scale:one", false},
    {COMPUTED_SCALES, "global_scale:large", true},
    {COMPUTED_SCALES, "global_scale:small", true},
    {COMPUTED_SCALES, "global_scale:one", false},
    {OPTION(OPT_AMAX), "amax:zero", false},
    {OPTION(OPT_AMAX), "amax:outlier", false}};

/* For ops on rows, and for those on channels. Equal and unequal sizes each hide another wrong
 * index, and every block of scales divides the widths. A library of many fusions gets the first
 * few. */
static const Shape SHAPES[][2] = {
    {{3, {3, 5, 128}}, {4, {3, 8, 4, 4}}},     {{4, {2, 3, 4, 256}}, {4, {2, 12, 3, 5}}},
    {{3, {4, 4, 384}}, {3, {4, 4, 4}}},        {{3, {2, 1, 1024}}, {4, {1, 64, 8, 8}}},
    {{3, {1, 7, 640}}, {3, {5, 4, 33}}},       {{3, {2, 67, 128}}, {4, {2, 8, 32, 32}}},
    {{4, {3, 2, 2, 4096}}, {4, {3, 32, 2, 2}}}};
enum { SHAPES_IN_A_LIBRARY = 4, GROUPS = 4 };

typedef struct {
    PlanBuilder *builder;
    Option fusion;
    int op, dtype; /* the latest, as they take turns */
} Turns;

/* A call with the fusion and what that varies, and otherwise as plain as the subject allows. */
static bool draw_with_fusion(Turns *turns, int shape, Case *c) {
    Space *space = &turns->builder->space;
    const OptionInfo *info = &OPTIONS[turns->fusion];
    turns->op = next_in(space->levels[F_OP] & ops_in(info->ops), turns->op);
    turns->dtype = next_in(space->levels[F_DTYPE], turns->dtype);
    Op op = (Op)turns->op;
    *c = case_plain(op, (Dtype)turns->dtype, &SHAPES[shape][!OPS[op].by_rows]);
    c->groups = op == GROUP_NORM ? GROUPS : 1;
    fit_channels(space->subject, c);
    int64_t *cols = &c->shape.dims[c->shape.rank - 1];
    if (OPS[op].by_rows)
        *cols = subject_nearest_width(space->subject, op, *cols);
    Levels levels = plain_on(turns->builder, FILL_VARIED);
    levels.of[feature_of(turns->fusion)] = 1;
    FOR_EACH_OPTION (varied, info->varies)
        if (space->levels[feature_of(varied)])
            levels.of[feature_of(varied)] = 1;
    levels_draw(space, &levels, 0);
    return draw_call(space, &levels, c);
}

/* Patterns of tensors that the call lacks are dropped. */
static void add_values(Turns *turns, const FusedValues *values, int shape) {
    const Space *space = &turns->builder->space;
    Case c;
    if (!draw_with_fusion(turns, shape, &c))
        return;
    bool is_narrow = c.dtype == F16 && (space->subject->conventions & NC_NARROW_INTERMEDIATES);
    case_add_patterns(&c, values->values);
    if (case_patterned(&c) && !(is_narrow && values->leaves_f16))
        builder_add(turns->builder, c);
}

static void add_fusion(PlanBuilder *builder, Option fusion) {
    const Space *space = &builder->space;
    bool is_library = has_many_fusions(space) && !builder_is_full(builder);
    bool has_few_shapes = is_library || builder_is_slow(builder);
    int rounds = has_few_shapes ? 1 : __builtin_popcount(space->levels[F_DTYPE]);
    Turns turns = {builder, fusion, .op = (int)fusion % OP_COUNT,
                   .dtype = (int)fusion % X_DTYPE_COUNT};
    for (int round = 0; round < rounds; round++) {
        for (int shape = 0; shape < (has_few_shapes ? SHAPES_IN_A_LIBRARY : COUNT_OF(SHAPES));
             shape++) {
            Case c;
            if (draw_with_fusion(&turns, shape, &c))
                builder_add(builder, c);
        }
        for (int i = 0; i < COUNT_OF(VALUES) && !space->request->fills; i++)
            if (VALUES[i].fusions & OPTION(fusion))
                add_values(&turns, &VALUES[i], has_few_shapes ? 0 : (i + round) % 3);
    }
}

void add_fused_cases(PlanBuilder *builder) {
    FOR_EACH_OPTION (fusion, FUSIONS)
        if (builder->space.levels[feature_of(fusion)])
            add_fusion(builder, fusion);
}
