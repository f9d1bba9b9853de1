#include "plan/real_loads.h"

#include "model/patterns.h"
#include "model/resize_case.h"

/* On the host, a library of many ops would take too long over some of these. */
static bool is_affordable(const PlanBuilder *builder) {
    enum { FEW_OPS = 2 };
    return builder_is_thorough(builder) ||
           __builtin_popcount(builder->space.levels[F_OP]) <= FEW_OPS;
}

/* Training keeps running statistics, where the op has them. */
static Levels usual_call(const PlanBuilder *builder, Fill fill) {
    Levels levels = plain_on(builder, fill);
    levels.of[F_RUNNING] = 1;
    return levels;
}

/* A short period keeps the reference cheap. Batch norm's sums run along it, and need a long one. */
static void add_tiled(PlanBuilder *builder, Case c, Levels levels) {
    enum { FEW_DRAWN = 1 << 14 };
    int64_t most_drawn = builder->space.most_drawn;
    bool has_long_sums = OPS[c.op].across_batch || case_elements(&c) > 4 * most_drawn;
    tile_case(&c, has_long_sums ? most_drawn / 2 : FEW_DRAWN);
    Case block = case_block(&c);
    if (case_elements(&block) <= 4 * most_drawn)
        builder_add_shaped(builder, levels, c, 0);
}

/* A batch of long prompts, and the heads of its queries, which fill a grid of 65,535 blocks of four
 * rows. On the host one op gets them. */
static void add_tall(PlanBuilder *builder, Op op, Dtype dtype) {
    Levels levels = usual_call(builder, FILL_VARIED);
    add_tiled(builder, builder_sized(builder, op, dtype, 4096 + 9, 4096), levels);
    if (!OPS[op].by_rows)
        return;
    if (is_affordable(builder) && subject_nearest_width(builder->space.subject, op, 64) <= 128)
        add_tiled(builder, builder_sized(builder, op, dtype, 4 * 65536 + 9, 64), levels);
    if (builder_is_thorough(builder)) {
        add_tiled(builder, builder_sized(builder, op, dtype, 4096 + 9, 8192), levels);
        add_tiled(builder, builder_sized(builder, op, dtype, 16384 + 9, 2048), levels);
    }
}

/* Fast paths want a model's size and a full GPU, and then forget an option. */
static void add_each_option_under_load(PlanBuilder *builder, Op op, int *dtype) {
    static const int64_t ROWS_AND_WIDTHS[][2] = {{2048 + 8, 128}, {256 + 8, 1024}, {64 + 4, 4096}};
    const Space *space = &builder->space;
    for (Feature f = FIRST_OPTION; f < FEATURE_COUNT; f++)
        FOR_EACH_LEVEL (level, builder, f) {
            uint64_t flags = option_flags(level_options(f, level));
            if (!flags || (flags & ~subject_takes(space->subject, op)))
                continue;
            for (int i = 0; i < COUNT_OF(ROWS_AND_WIDTHS); i++) {
                Levels levels = plain_on(builder, FILL_VARIED);
                levels.of[f] = (uint8_t)level;
                *dtype = next_in(space->levels[F_DTYPE], *dtype);
                add_tiled(builder,
                          builder_sized(builder, op, *dtype, ROWS_AND_WIDTHS[i][0],
                                        ROWS_AND_WIDTHS[i][1]),
                          levels);
            }
        }
}

/* A group that is split among blocks, whose parts must then be merged rightly. */
static void add_split_groups(PlanBuilder *builder, Op op, Dtype dtype) {
    static const struct {
        int64_t groups, width;
        Pattern pattern;
    } CASES[] = {
        {1, 4096, PATTERN_RAMP}, {1, 1 << 17, PATTERN_RAMP}, {6, 36 << 10, PATTERN_OFFSET}};
    for (int i = 0; i < COUNT_OF(CASES) && !builder->space.request->fills; i++) {
        Case c =
            OPS[op].by_rows
                ? builder_sized(builder, op, dtype, CASES[i].groups, CASES[i].width)
                : case_plain(op, dtype,
                             &(Shape){4, {1, MAX(CASES[i].groups, 2), 64, CASES[i].width / 64}});
        c.groups = op == GROUP_NORM ? CASES[i].groups : 1;
        fit_channels(builder->space.subject, &c);
        c.pattern[X] = (uint8_t)CASES[i].pattern;
        if (CASES[i].pattern == PATTERN_OFFSET) /* which is for the statistics */
            c.options |= OPTION(OPT_FORWARD_ONLY);
        if (case_elements(&c) <= builder->space.most_drawn)
            builder_add_shaped(builder, usual_call(builder, FILL_NORMAL), c, 0);
    }
}

/* One group as large as a video's, where a single f32 accumulator loses three digits. A batch can
 * make one of over 2^24 elements, which f32 cannot even count. */
static void add_long_sums_forward(PlanBuilder *builder, Op op, Dtype dtype) {
    enum { LENGTH = 1 << 21 };
    Case c = OPS[op].by_rows ? builder_sized(builder, op, dtype, 1, LENGTH)
                             : case_plain(op, dtype, &(Shape){4, {1, 1, 1024, LENGTH / 1024}});
    c.options |= OPTION(OPT_FORWARD_ONLY);
    if (case_view(&c).group_size == LENGTH)
        builder_add_shaped(builder, plain_on(builder, FILL_NORMAL), c, 0);
    if (!OPS[op].across_batch)
        return;
    c.shape = (Shape){4, {4096 + 512, 1, 64, 64}};
    add_tiled(builder, c, usual_call(builder, FILL_NORMAL));
}

void add_real_loads(PlanBuilder *builder) {
    const Space *space = &builder->space;
    const uint32_t ops = space->levels[F_OP];
    if (space->request->max_width && space->request->max_width < 1 << 16)
        return; /* a suite that is kept narrow is meant to be cheap */
    /* f32 shows small errors best, and costs the host least. */
    Dtype sharpest = (Dtype)next_in(space->levels[F_DTYPE], F64);
    bool thorough = builder_is_thorough(builder);
    int turn = F64;
    FOR_EACH_LEVEL (op, builder, F_OP) {
        bool is_first = op == __builtin_ctz(ops);
        if (!builder_is_slow(builder) && is_affordable(builder))
            add_each_option_under_load(builder, op, &turn);
        add_split_groups(builder, op, sharpest);
        if (thorough || is_first) {
            turn = next_in(space->levels[F_DTYPE], turn);
            add_tall(builder, op, thorough ? (Dtype)turn : sharpest);
            add_long_sums_forward(builder, op, sharpest);
        }
    }
}
