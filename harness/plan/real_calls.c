#include "plan/real_calls.h"

#include "model/patterns.h"
#include "model/resize_case.h"
#include "model/tidy_case.h"

/* Values that tempt a shortcut, or that leak from one group to the next where groups share a warp.
 */
static const struct {
    TensorId tensor;
    Pattern pattern;
} VALUES[] = {{X, PATTERN_NAN},        {DY, PATTERN_INF},        {X, PATTERN_MARGINS},
              {DY, PATTERN_MARGINS},   {GAMMA, PATTERN_MARGINS}, {BETA, PATTERN_MARGINS},
              {X, PATTERN_ALIKE},      {X, PATTERN_NORMALIZED},  {X, PATTERN_SOME_ZERO},
              {DY, PATTERN_SOME_ZERO}, {GAMMA, PATTERN_ONE},     {GAMMA, PATTERN_NEAR_ONE},
              {DY, PATTERN_ALIKE},     {X, PATTERN_GAP},         {GAMMA, PATTERN_UNIFORM}};

/* Two sizes of head, the second in a long prompt, and two of model. A library of many ops meets
 * each value at one of them. */
static const struct {
    int64_t rows, width;
} SIZES[] = {{8, 64}, {1024 + 8, 128}, {8, 768}, {3, 4096}};

/* Rows of x that are alike may still differ by their residual. */
static Levels levels_in_turn(const PlanBuilder *builder, Pattern pattern, int turn) {
    Levels levels = plain_on(builder, FILL_VARIED);
    levels.of[F_RUNNING] = 1;
    levels.of[F_RESIDUAL] = pattern == PATTERN_ALIKE && turn % 2 == 0;
    return levels;
}

static void add_values(PlanBuilder *builder, Op op, int *dtype) {
    enum { PERIOD = 15 };
    bool takes_each = builder_can_afford_more(builder) && !builder_is_slow(builder);
    for (int v = 0; v < COUNT_OF(VALUES); v++)
        for (int s = 0; s < COUNT_OF(SIZES); s++) {
            if (!takes_each && s != (builder_is_slow(builder) || v % 2 ? 2 : 0))
                continue;
            *dtype = next_in(builder->space.levels[F_DTYPE], *dtype);
            Case c = builder_sized(builder, op, *dtype, SIZES[s].rows, SIZES[s].width);
            c.pattern[VALUES[v].tensor] = (uint8_t)VALUES[v].pattern;
            if (OPS[op].by_rows && c.shape.dims[0] > 4 * PERIOD)
                c.tile = PERIOD;
            builder_add_shaped(builder, levels_in_turn(builder, VALUES[v].pattern, s), c, 0);
        }
}

/* Rows that are cut from wider ones. */
typedef struct {
    int32_t width, pad;
} Cut;

static const Cut CUTS[] = {
    {768, 196 * 768}, /* one token of each sequence, further apart than 16 bits can count */
    {4096, 2048},     /* the queries of a packed qkv, whose rows are whole pages */
    {128, 2 * 128}};

static void add_cut(PlanBuilder *builder, Op op, Dtype dtype, Cut cut) {
    Levels levels = plain_on(builder, FILL_VARIED);
    Case c = builder_sized(builder, op, dtype, 3, cut.width);
    Error why;
    levels_draw(&builder->space, &levels, 0);
    if (!draw_call(&builder->space, &levels, &c))
        return;
    FOR_EACH_TENSOR (tensor, X_SHAPED_TENSORS)
        c.pad[tensor] = cut.pad;
    case_tidy(&c);
    if (case_validate(&c, &why) && subject_admits(builder->space.subject, &c, &why))
        builder_add(builder, c);
}

/* Where axes are equally long, their sizes cannot tell one layout from another. */
static void add_equal_axes(PlanBuilder *builder, Op op, int *dtype) {
    static const Shape SHAPES[] = {{4, {2, 8, 8, 8}}, {4, {8, 8, 8, 8}}, {3, {16, 16, 16}}};
    static const int LAYOUTS_IN_TURN[] = {DENSE, ALL_LAST, MIXED_LAYOUTS, MIXED_LAYOUTS,
                                          MIXED_LAYOUTS};
    for (int s = 0; s < COUNT_OF(SHAPES); s++)
        for (int i = 0; i < COUNT_OF(LAYOUTS_IN_TURN); i++) {
            if (!has_bit(builder->space.levels[F_LAYOUT], LAYOUTS_IN_TURN[i]))
                continue;
            *dtype = next_in(builder->space.levels[F_DTYPE], *dtype);
            Case c = case_plain(op, *dtype, &SHAPES[s]);
            c.groups = op == GROUP_NORM ? 4 : 1;
            fit_channels(builder->space.subject, &c);
            Levels levels = plain_on(builder, FILL_VARIED);
            levels.of[F_LAYOUT] = (uint8_t)LAYOUTS_IN_TURN[i];
            builder_add_shaped(builder, levels, c, 0);
        }
}

void add_real_calls(PlanBuilder *builder) {
    int dtype = F64;
    FOR_EACH_LEVEL (op, builder, F_OP) {
        if (!builder->space.request->fills)
            add_values(builder, op, &dtype);
        if (builder_is_slow(builder))
            continue;
        dtype = next_in(builder->space.levels[F_DTYPE], dtype);
        for (int i = 0; OPS[op].by_rows && i < COUNT_OF(CUTS); i++)
            add_cut(builder, op, dtype, CUTS[i]);
        if (!OPS[op].by_rows)
            add_equal_axes(builder, op, &dtype);
    }
}
