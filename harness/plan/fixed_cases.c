#include "plan/fixed_cases.h"

/* The most elements of a tiled case: about a second's work on each device. */
enum { MOST_ON_HOST = 1 << 26, MOST_ON_GPU = 1 << 29 };

/* A sweep among the essential shapes gives no more than these. */
enum { MOST_ESSENTIAL_POINTS = 1000 };

/* CUDA allows this many blocks along y and z. */
enum { MOST_GRID_ROWS = 65535 };

/* The huge suite's rows, and the elements of its cases that are really drawn. */
enum { HUGE_WIDTH = 16384, HUGE_DRAWN = 1 << 21 };

static int64_t most_elements(const Subject *subject) {
    return subject->device == NC_CUDA ? MOST_ON_GPU : MOST_ON_HOST;
}

/* Calls `add` with a plain case of each op and dtype that is asked for. */
static void for_each_op_and_dtype(PlanBuilder *builder, const Shape *shape,
                                  void (*add)(PlanBuilder *, Case)) {
    const uint32_t *levels = builder->space.levels;
    for (Dtype dtype = 0; dtype < X_DTYPE_COUNT; dtype++)
        for (Op op = 0; op < OP_COUNT; op++)
            if (has_bit(levels[F_OP], op) && has_bit(levels[F_DTYPE], dtype))
                add(builder, case_plain(op, dtype, shape));
}

static void add_essential(PlanBuilder *builder, Case c) {
    draw_axis_and_groups(&builder->space, &c);
    builder_add_shaped(builder, plain_on(builder, FILL_VARIED), c, 0);
    if (OPS[c.op].by_rows && c.shape.rank == 4 && !builder->space.request->has_axis) {
        c.axis = 1;
        builder_add_shaped(builder, plain_on(builder, FILL_VARIED), c, 0);
    }
}

void add_essentials(PlanBuilder *builder) {
    const Request *request = builder->space.request;
    for (int64_t i = 0; i < request->sweep_count; i++)
        for (int64_t point = 0; point < MIN(request->sweeps[i].points, MOST_ESSENTIAL_POINTS);
             point++) {
            Shape shape = sweep_point(&request->sweeps[i], point);
            for_each_op_and_dtype(builder, &shape, add_essential);
        }
}

static void add_large(PlanBuilder *builder, Op op, Dtype dtype, int64_t rows, int64_t width,
                      int64_t most) {
    Case c = builder_sized(builder, op, dtype, rows, width);
    if (case_elements(&c) <= builder->space.most_drawn ||
        (case_elements(&c) <= most && tile_case(&c, builder->space.most_drawn / 2)))
        builder_add_shaped(builder, plain_on(builder, FILL_VARIED), c, 0);
}

static void add_large_cases(PlanBuilder *builder, Op op, Dtype dtype) {
    const Subject *subject = builder->space.subject;

    bool thorough = builder_is_thorough(builder);
    /* Enough blocks to fill a GPU many times over, which some races need. */
    if (thorough || op == (Op)__builtin_ctz(builder->space.levels[F_OP]))
        add_large(builder, op, dtype, thorough ? 8192 : 2048, 2048, MOST_ON_HOST);
    if (!subject_limits_width(subject, op))
        return;
    if (subject_nearest_width(subject, op, 1) >
        4) /* pairs reach this many rows only at the narrowest widths */
        add_large(builder, op, dtype, MOST_GRID_ROWS + 2, 1, most_elements(subject));
    if (subject->max_cols && subject->max_cols <= 1 << 18)
        add_large(builder, op, dtype, 2, subject->max_cols, 1 << 20);
}

/* Inference with gamma and beta each present or absent, in both layouts. */
static void add_inference(PlanBuilder *builder, Op op) {
    uint64_t takes = subject_takes(builder->space.subject, op);
    int affines = takes & NC_OPTIONAL_AFFINE ? 4 : 1;
    int layouts = takes & NC_CHANNELS_LAST ? 2 : 1;
    if (!(takes & NC_INFERENCE))
        return;
    for (int i = 0; i < affines * layouts; i++) {
        Levels wanted = plain_on(builder, FILL_VARIED);
        Levels levels;
        Case c;
        wanted.of[F_OP] = op;
        wanted.of[F_INFERENCE] = 1;
        wanted.of[F_RANK] = 4;
        wanted.of[F_ROWS] = 3;
        wanted.of[F_AFFINE] = (uint8_t)(OPS[op].centered ? i % affines : i % affines & 1);
        wanted.of[F_RMS_BETA] = (takes & NC_RMS_BETA) && i % affines < 2;
        wanted.of[F_LAYOUT] = i / affines ? ALL_LAST : DENSE;
        if (builder_find(builder, &wanted, 0, &levels, &c))
            builder_add(builder, c);
    }
}

void add_fixed_cases(PlanBuilder *builder) {
    const uint32_t *levels = builder->space.levels;
    int dtype = F64;
    for (Op op = 0; op < OP_COUNT; op++)
        if (has_bit(levels[F_OP], op)) {
            dtype = next_in(levels[F_DTYPE], dtype);
            add_large_cases(builder, op, dtype);
            add_inference(builder, op);
        }
}

static void add_seesaw(PlanBuilder *builder, Case c) {
    const Space *space = &builder->space;
    Levels levels = plain_on(builder, FILL_SEESAW);
    levels.of[F_FILL] = FILL_SEESAW;
    if (case_elements(&c) <= space->most_drawn ||
        (case_elements(&c) <= most_elements(space->subject) && tile_case(&c, space->most_drawn)))
        builder_add_shaped(builder, levels, c, 0);
}

void add_long_sums(PlanBuilder *builder) {
    enum { TALL = MOST_GRID_ROWS + 258, NARROW = 16 };
    const Space *space = &builder->space;
    bool thorough = builder_is_thorough(builder);
    uint32_t dtypes = space->levels[F_DTYPE] & (1U << F16 | 1U << BF16);
    if (!thorough && dtypes >> BF16) /* whose roundings are the easier to see */
        dtypes = 1U << BF16;
    if (!space->subject->has[BACKWARD] ||
        (space->request->fills && !has_bit(space->request->fills, FILL_SEESAW)))
        return;
    for (Op op = 0; op < OP_COUNT; op++)
        for (Dtype dtype = F16; dtype <= BF16; dtype++) {
            if (!has_bit(space->levels[F_OP], op) || !has_bit(dtypes, dtype))
                continue;
            add_seesaw(builder, OPS[op].across_batch
                                    ? builder_sized(builder, op, dtype, NARROW, TALL)
                                    : builder_sized(builder, op, dtype, TALL, NARROW));
            if (thorough && OPS[op].by_rows)
                add_seesaw(builder, builder_sized(builder, op, dtype, 8192, 1024));
        }
}

static void add_huge_case(PlanBuilder *builder, Op op, Dtype dtype, int64_t elements) {
    /* Wide rows keep both the statistics and the sums over rows short. */
    Case one = builder_sized(builder, op, dtype, 4, HUGE_WIDTH);
    int64_t width = case_view(&one).group_size;
    Case c = builder_sized(builder, op, dtype, elements / width + 256, width);
    if (op == BATCH_NORM && width == HUGE_WIDTH) /* a sample must stay small enough to draw */
        c.shape = (Shape){4, {elements / (4 * HUGE_WIDTH) + 64, HUGE_WIDTH, 2, 2}};
    if (tile_case(&c, HUGE_DRAWN))
        builder_add_shaped(builder, plain_on(builder, FILL_VARIED), c, 0);
}

void add_huge(PlanBuilder *builder) {
    const Space *space = &builder->space;
    /* Offsets overflow at a count of elements, so the narrowest dtype gets there soonest. */
    uint32_t dtypes = space->levels[F_DTYPE];
    if (!space->request->dtypes)
        dtypes = 1U << (31 - __builtin_clz(dtypes));
    for (Op op = 0; op < OP_COUNT; op++)
        for (Dtype dtype = 0; dtype < X_DTYPE_COUNT; dtype++) {
            if (!has_bit(space->levels[F_OP], op) || !has_bit(dtypes, dtype))
                continue;
            add_huge_case(builder, op, dtype, INT64_C(1) << 31);
            add_huge_case(builder, op, dtype, INT64_C(1) << 32);
        }
}
