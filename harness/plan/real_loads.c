#include "plan/real_loads.h"

#include "model/patterns.h"
#include "model/resize_case.h"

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
    c.pattern[RESIDUAL] =
        builder->space.request->fills ? NO_PATTERN : PATTERN_NORMAL; /* so that sums round */
    Case block = case_block(&c);
    if (case_elements(&block) <= 6 * most_drawn)
        builder_add_shaped(builder, levels, c, 0);
}

/* No kernel chooses its path by the values, so large cases can carry hostile ones in turn. */
static Case with_values(const PlanBuilder *builder, Case c, int turn) {
    static const struct {
        TensorId tensor;
        Pattern pattern;
    } TURNS[] = {{GAMMA, PATTERN_SOME_ZERO},
                 {X, NO_PATTERN},
                 {DY, PATTERN_SOME_ZERO},
                 {X, PATTERN_RAMP},
                 {GAMMA, PATTERN_NORMAL}};
    turn %= COUNT_OF(TURNS);
    if (!builder->space.request->fills)
        c.pattern[TURNS[turn].tensor] = (uint8_t)TURNS[turn].pattern;
    return c;
}

/* A fused call that saves memory, at a size where its backward may be split into two kernels. */
static void add_fused_under_load(PlanBuilder *builder, Op op, Dtype dtype) {
    static const Feature FEATURES[] = {F_IN_PLACE, F_IN_PLACE_GRAD, F_RESIDUAL, F_LAYOUT};
    Levels levels = plain_on(builder, FILL_VARIED);
    bool has_option = false;
    for (int i = 0; i < COUNT_OF(FEATURES); i++)
        if (has_bit(builder->space.levels[FEATURES[i]], 1)) {
            levels.of[FEATURES[i]] = 1;
            has_option = true;
        }
    if (!has_option)
        return;
    if (has_bit(builder->space.levels[F_RESIDUAL], WITH_DSUM))
        levels.of[F_RESIDUAL] = WITH_DSUM;
    if (!OPS[op].by_rows) { /* a decoder's group, of 4 MB */
        Case c = case_plain(op, dtype, &(Shape){4, {1, 4, 512, 512 + 8}});
        fit_channels(builder->space.subject, &c);
        add_tiled(builder, c, levels);
        return;
    }
    add_tiled(builder, builder_sized(builder, op, dtype, 2048 + 8, 2048), levels);
    levels.of[F_INFERENCE] = 1; /* and a prompt that is served */
    if (has_bit(builder->space.levels[F_INFERENCE], 1))
        add_tiled(builder, builder_sized(builder, op, dtype, 512 + 8, 4096), levels);
}

/* A batch of long prompts, and the heads of its queries, which fill a grid of 65,535 blocks of four
 * rows. In a quick suite one op gets them. */
static void add_tall(PlanBuilder *builder, Op op, Dtype dtype) {
    Levels levels = usual_call(builder, FILL_VARIED);
    add_tiled(builder, with_values(builder, builder_sized(builder, op, dtype, 4096 + 9, 4096), 0),
              levels);
    if (builder_can_afford_more(builder))
        add_fused_under_load(builder, op, dtype);
    if (!OPS[op].by_rows)
        return;
    if (builder_can_afford_more(builder) &&
        subject_nearest_width(builder->space.subject, op, 64) <= 128)
        add_tiled(builder, builder_sized(builder, op, dtype, 4 * 65536 + 32768 + 9, 64), levels);
    if (builder_can_afford_more(builder)) {
        add_tiled(builder,
                  builder_sized(builder, op, dtype, 65536 + 4096 + 9,
                                builder_is_full(builder) ? 1024 : 256),
                  levels);
    }
    if (builder_is_full(builder)) {
        add_tiled(builder, builder_sized(builder, op, dtype, 4096 + 9, 8192), levels);
        add_tiled(builder, builder_sized(builder, op, dtype, 16384 + 9, 2048), levels);
        add_tiled(builder, builder_sized(builder, op, dtype, 8192 + 9, 5120), levels);
        add_tiled(builder, builder_sized(builder, op, dtype, 8192 + 9, 2730), levels);
        add_tiled(builder, builder_sized(builder, op, dtype, 16 + 1, 1 << 18), levels);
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
                Case c = builder_sized(builder, op, *dtype, ROWS_AND_WIDTHS[i][0],
                                       ROWS_AND_WIDTHS[i][1]);
                add_tiled(builder, with_values(builder, c, (int)builder->plan->count), levels);
            }
        }
}

static bool takes_channels_last(const PlanBuilder *builder, Op op) {
    return subject_takes(builder->space.subject, op) & NC_CHANNELS_LAST;
}

/* A U-Net's first block, a late and a middle one of a ResNet in large batches, a projection head,
 * over 65,535 planes, and a cloud of a million points; in each layout. */
static void add_images(PlanBuilder *builder, Op op, int *dtype) {
    static const Shape SHAPES[] = {{4, {1, 320, 64, 64}},     {4, {256 + 7, 128, 8, 8}},
                                   {4, {16 + 1, 64, 32, 32}}, {4, {128 + 7, 8192, 1, 1}},
                                   {4, {128 + 7, 512, 4, 4}}, {4, {(1 << 20) + 9, 2, 1, 1}}};
    for (int i = 0; i < COUNT_OF(SHAPES); i++)
        for (int last = 0; last <= takes_channels_last(builder, op); last++) {
            *dtype = next_in(builder->space.levels[F_DTYPE], *dtype);
            if (SHAPES[i].dims[0] > 1 << 20 && !OPS[op].across_batch)
                continue;
            Case c = case_plain(op, *dtype, &SHAPES[i]);
            if (c.shape.dims[2] == 1 && op != INSTANCE_NORM)
                c.shape.rank = 2;
            c.groups = op == GROUP_NORM ? 32 : 1;
            fit_channels(builder->space.subject, &c);
            Levels levels = usual_call(builder, FILL_VARIED);
            levels.of[F_LAYOUT] = last ? ALL_LAST : DENSE;
            add_tiled(builder, c, levels);
        }
}

/* A group that is split among blocks, whose parts must then be merged rightly. */
static void add_split_groups(PlanBuilder *builder, Op op, Dtype dtype) {
    static const struct {
        int64_t groups, width;
        Pattern pattern;
    } CASES[] = {{1, 4096, PATTERN_RAMP},
                 {1, 1 << 18, PATTERN_RAMP},
                 {4, 1 << 16, PATTERN_OFFSET},
                 {1, 1 << 17, PATTERN_OUTLIER},
                 {2, 1 << 14, PATTERN_MARGINS}};
    for (int i = 0; i < COUNT_OF(CASES) && !builder->space.request->fills; i++) {
        Case c =
            OPS[op].by_rows
                ? builder_sized(builder, op, dtype, CASES[i].groups, CASES[i].width)
                : case_plain(op, dtype,
                             &(Shape){4, {1, MAX(CASES[i].groups, 2), 64, CASES[i].width / 64}});
        if (!OPS[op].by_rows && CASES[i].pattern == PATTERN_MARGINS)
            c.shape.dims[0] = 2;    /* letterboxed images, which begin alike */
        if (OPS[op].across_batch) { /* whose parts are samples */
            c.shape.dims[0] = 4;
            c.shape.dims[2] /= 4;
        }
        c.groups = op == GROUP_NORM ? CASES[i].groups : 1;
        fit_channels(builder->space.subject, &c);
        c.pattern[X] = (uint8_t)CASES[i].pattern;
        if (CASES[i].pattern != PATTERN_RAMP) /* the others are for the statistics */
            c.options |= OPTION(OPT_FORWARD_ONLY);
        if (case_elements(&c) <= (1 + OPS[op].across_batch) * builder->space.most_drawn)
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
    Levels levels = plain_on(builder, FILL_NORMAL);
    if (!OPS[op].by_rows && builder_can_afford_more(builder)) {
        Case thin = c;
        Levels last = levels;
        thin.shape.dims[1] = op == GROUP_NORM ? 2 : 3; /* as the colours of an image */
        thin.groups = op == GROUP_NORM ? 2 : 1;
        last.of[F_LAYOUT] = ALL_LAST;
        if (takes_channels_last(builder, op))
            builder_add_shaped(builder, last, thin, 0);
        c.shape.dims[2] = 2048 + 256; /* a scan of a body is larger yet */
        if (op == GROUP_NORM) { /* and a decoder has many channels in a group, each with a mean */
            c.shape = (Shape){4, {1, 64, 250, 300}};
            c.pattern[X] = builder->space.request->fills ? NO_PATTERN : PATTERN_RAMP;
        }
    }
    if (case_view(&c).group_size >= LENGTH)
        builder_add_shaped(builder, levels, c, 0);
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
    bool is_full = builder_is_full(builder);
    int turn = F64;
    FOR_EACH_LEVEL (op, builder, F_OP) {
        bool is_first = op == __builtin_ctz(ops);
        if (!builder_is_slow(builder) && builder_can_afford_more(builder))
            add_each_option_under_load(builder, op, &turn);
        if (!OPS[op].by_rows && builder_can_afford_more(builder))
            add_images(builder, op, &turn);
        add_split_groups(builder, op, sharpest);
        if (is_full || is_first) {
            turn = next_in(space->levels[F_DTYPE], turn);
            add_tall(builder, op, is_full ? (Dtype)turn : sharpest);
            add_long_sums_forward(builder, op, sharpest);
        }
    }
}
