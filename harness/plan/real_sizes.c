#include "plan/real_sizes.h"

#include "base/portable_math.h"
#include "model/resize_case.h"

/* clang-format off */
static const int32_t WIDTHS[] = {
    /* Heads, for the norm of queries and keys. */
    32, 40, 48, 64, 72, 80, 88, 96, 104, 112, 120, 128, 160, 192, 256,
    /* ViT, Swin, ConvNeXt, SigLIP, DINO, EVA, Whisper, U-Nets and DiTs, Flux and Wan. */
    144, 288, 320, 352, 384, 448, 512, 576, 640, 704, 768, 1024, 1152, 1280, 1408, 1536, 1664, 1792,
    1920, 2240, 2432, 2730, 2816, 3072, 3200,
    /* GPT-2 and GPT-3, OPT, BLOOM, Falcon, Llama, Mistral, Gemma, Qwen, Phi, DeepSeek and gpt-oss. */
    896, 960, 1600, 2048, 2304, 2560, 2880, 3584, 3840, 4096, 4544, 4608, 5120, 5376, 6144, 6656,
    7168, 8192, 9216, 12288, 14336, 14848, 16384, 18432, 20480};

/* Those of ResNet, MobileNet, EfficientNet, Inception, Xception, YOLO and the U-Nets. */
static const int32_t CHANNELS[] = {
    3, 16, 24, 32, 40, 48, 64, 72, 80, 96, 112, 120, 128, 144, 160, 192, 240, 256, 320, 384, 480,
    512, 576, 640, 672, 728, 768, 896, 960, 1024, 1152, 1280, 1536, 1920, 2048, 2560};
/* clang-format on */

/* Most models have 32 groups, so each channel count gets that, and these in turn. */
enum { USUAL_GROUPS = 32 };
static const int32_t OTHER_GROUPS[] = {16, 8, 1, 4, 2, 24};

/* The sides of their images and feature maps. */
static const int32_t SIDES[] = {7, 8, 14, 16, 28, 32, 56, 64, 112, 128, 224};

/* As few as show a wrong row stride. */
enum { FEW_ROWS = 2 };

enum { OPTION_PERCENT = 35 };

/* Decoding has kernels of its own, for a row or a few. */
static void add_serving(PlanBuilder *builder, Case c) {
    Levels levels = plain_on(builder, FILL_VARIED);
    levels.of[F_INFERENCE] = 1;
    c.shape.dims[0] = 1 + builder->plan->count % 2;
    if (subject_takes(builder->space.subject, c.op) & NC_INFERENCE)
        builder_add_shaped(builder, levels, c, 0);
}

static void add_channels_last(PlanBuilder *builder, Case c) {
    Levels levels = plain_on(builder, FILL_VARIED);
    levels.of[F_LAYOUT] = ALL_LAST;
    if (subject_takes(builder->space.subject, c.op) & NC_CHANNELS_LAST)
        builder_add_shaped(builder, levels, c, 0);
}

/* `varied` can show any fault of a sum or an index. Each dtype may have a path of its own, so each
 * gets the plain call, and one in turn gets options too. A library of many ops gets that one dtype
 * alone, as each would cost too much, and a slow subject gets only its plain call. */
static void add_in_each_dtype(PlanBuilder *builder, Case c, int *turn) {
    const uint32_t *asked = builder->space.levels;
    bool takes_each = !builder_is_slow(builder) && builder_can_afford_more(builder);
    *turn = next_in(asked[F_DTYPE], *turn);
    FOR_EACH_LEVEL (dtype, builder, F_DTYPE) {
        c.dtype = (Dtype)dtype;
        if (dtype == *turn || takes_each)
            builder_add_shaped(builder, plain_on(builder, FILL_VARIED), c, 0);
    }
    if (!takes_each)
        return;
    c.dtype = (Dtype)*turn;
    add_serving(builder, c);
    add_channels_last(builder, c);
    Levels levels = levels_any();
    levels.of[F_FILL] = plain_on(builder, FILL_VARIED).of[F_FILL];
    levels.of[F_EPS] = plain_on(builder, FILL_VARIED).of[F_EPS];
    builder_add_shaped(builder, levels, c, OPTION_PERCENT);
}

/* A kernel that lists its sizes has a launch for each, which depends on the batch as well. This one
 * is past a power of two, and past the multiprocessors of most GPUs. */
static void add_in_large_batch(PlanBuilder *builder, Case c, Dtype dtype) {
    enum { BATCH = 135, PERIOD = 3, MOST_ELEMENTS = 1 << 21 };
    c.dtype = dtype;
    c.shape.dims[0] = BATCH;
    c.tile = OPS[c.op].across_batch ? 0 : PERIOD;
    Error why;
    if (case_elements(&c) <= MOST_ELEMENTS && case_validate(&c, &why))
        builder_add_shaped(builder, plain_on(builder, FILL_VARIED), c, 0);
}

static void add_widths(PlanBuilder *builder, Op op, int *turn) {
    const Subject *subject = builder->space.subject;
    const SizeList *listed = &subject->sizes[COLS_LIST];
    int64_t most = INT64_C(2) << floor_log2(builder->space.levels[F_WIDTH]);
    for (int i = 0; i < (listed->count ? listed->count : COUNT_OF(WIDTHS)); i++) {
        int64_t width = listed->count ? listed->sizes[i] : WIDTHS[i];
        if (width >= most || subject_nearest_width(subject, op, width) != width)
            continue;
        Case c = builder_sized(builder, op, F32, FEW_ROWS, width);
        add_in_each_dtype(builder, c, turn);
        if (listed->count)
            add_in_large_batch(builder, c, (Dtype)*turn);
    }
}

static void add_image(PlanBuilder *builder, Op op, Shape shape, int64_t groups, int *turn) {
    Case c = case_plain(op, F32, &shape);
    if (op == GROUP_NORM)
        c.groups = builder->space.request->groups ? builder->space.request->groups : groups;
    if (shape.dims[1] % c.groups == 0 && case_elements(&c) <= builder->space.most_drawn)
        add_in_each_dtype(builder, c, turn);
}

static void add_channels(PlanBuilder *builder, Op op, int *turn) {
    const SizeList *listed = &builder->space.subject->sizes[CHANNELS_LIST];
    const SizeList *groups = &builder->space.subject->sizes[GROUPS_LIST];
    for (int i = 0; i < (listed->count ? listed->count : COUNT_OF(CHANNELS)); i++) {
        Shape shape = {4, {FEW_ROWS, listed->count ? listed->sizes[i] : CHANNELS[i], 2, 2}};
        if (listed->count) {
            Case c = case_plain(op, F32, &(Shape){4, {1, shape.dims[1], 1, 1}});
            c.groups = op == GROUP_NORM ? USUAL_GROUPS : 1;
            fit_channels(builder->space.subject, &c);
            add_in_large_batch(builder, c, (Dtype)*turn);
        }
        for (int g = 0; op == GROUP_NORM && g < groups->count; g++)
            add_image(builder, op, shape, groups->sizes[g], turn);
        if (op == GROUP_NORM && groups->count)
            continue;
        add_image(builder, op, shape, USUAL_GROUPS, turn);
        if (op == GROUP_NORM && !builder_is_slow(builder))
            add_image(builder, op, shape, OTHER_GROUPS[i % COUNT_OF(OTHER_GROUPS)], turn);
    }
}

static void add_sides(PlanBuilder *builder, Op op, int *turn) {
    for (int i = 0; i < COUNT_OF(SIDES); i++) {
        Case c = case_plain(op, F32, &(Shape){4, {1 + (SIDES[i] < 64), 2, SIDES[i], SIDES[i]}});
        fit_channels(builder->space.subject, &c);
        add_image(builder, op, c.shape, c.groups, turn);
    }
}

void add_real_sizes(PlanBuilder *builder) {
    const Subject *subject = builder->space.subject;
    int turn = F64;
    FOR_EACH_LEVEL (op, builder, F_OP) {
        if (OPS[op].by_rows ||
            (subject->sizes[COLS_LIST].count && subject_limits_width(subject, op)))
            add_widths(builder, op, &turn);
        if (!OPS[op].by_rows) {
            add_channels(builder, op, &turn);
            add_sides(builder, op, &turn);
        }
    }
}
