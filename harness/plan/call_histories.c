#include "plan/call_histories.h"

#include "model/sequence.h"

/* A small size, a model's, and one that is tall enough for its sums to be split. The last two are
 * for paths that keep a workspace, whose size follows the shape. */
static const struct {
    int64_t rows, width;
} SIZES[] = {{4, 24}, {6, 768}, {136, 64}, {4096 + 8, 16}, {2, 16384}};
enum { USUAL_SIZES = 3 };

static int sizes_for(const PlanBuilder *builder, History history) {
    bool meets_workspace = history == AFTER_OTHER_VALUES || history == AFTER_OVERFLOW ||
                           history == STACKED ||
                           (history >= AFTER_NARROWER && history <= AFTER_RESHAPED);
    if (builder_is_slow(builder))
        return 1;
    if (!builder_can_afford_more(builder))
        return USUAL_SIZES - 1;
    return meets_workspace ? COUNT_OF(SIZES) : USUAL_SIZES;
}

/* A case with the same values as the one before it would find a stale cache rightly filled. Each
 * history therefore has a shape of its own, where that is cheap. */
static int64_t rows_for(const PlanBuilder *builder, History history, int size) {
    bool has_own = size < USUAL_SIZES && !builder_is_slow(builder);
    return SIZES[size].rows + (has_own ? history - AFTER_OTHER_VALUES : 0);
}

static bool changes_mode(History history) {
    return history == AFTER_OTHER_MODE || history == STACKED_OTHER_MODE;
}

/* The options without which the other call could not differ from the case in that way. */
static Levels levels_for(const PlanBuilder *builder, History history, int turn) {
    Levels levels = plain_on(builder, FILL_VARIED);
    levels.of[F_RUNNING] = changes_mode(history) || history == AFTER_OTHER_SCALARS ||
                           history == AFTER_WARM_UP || history == AFTER_OTHER_RUNNING || turn % 2;
    levels.of[F_INFERENCE] = changes_mode(history) ? turn % 2 : turn % 3 == 1;
    if (history == AFTER_OTHER_AFFINE && turn % 2)
        levels.of[F_AFFINE] = NO_GAMMA_LEVEL | NO_BETA_LEVEL;
    if (history == AFTER_OTHER_LAYOUT && turn % 2)
        levels.of[F_LAYOUT] = ANY;
    return levels;
}

static void add_history(PlanBuilder *builder, Case c, History history, int turn) {
    Space *space = &builder->space;
    Levels levels = levels_for(builder, history, turn);
    Case other;
    levels_draw(space, &levels, 100);
    if (!draw_call(space, &levels, &c))
        return;
    c.history = history;
    c.seed += history; /* and parameters of its own */
    if (history == MANY_STEPS || other_call_of(space->subject, &c, &other))
        builder_add(builder, c);
}

void add_histories(PlanBuilder *builder) {
    const uint32_t *levels = builder->space.levels;

    int dtype = F64;
    FOR_EACH_LEVEL (op, builder, F_OP)
        for (History history = NO_HISTORY + 1; history < HISTORY_COUNT; history++) {
            /* Training follows inference, and inference training, in every size. */
            bool is_long = history == MANY_STEPS || calls_before(history) > 1;
            int turns = is_long ? 1 + builder_can_afford_more(builder) * !builder_is_slow(builder)
                                : sizes_for(builder, history) * (changes_mode(history) ? 2 : 1);
            if (history == MANY_STEPS && !builder_can_afford_more(builder) &&
                op != __builtin_ctz(levels[F_OP]))
                continue;
            for (int turn = 0; turn < turns; turn++) {
                int size = is_long ? 0 : turn / (changes_mode(history) ? 2 : 1);
                dtype = next_in(levels[F_DTYPE], builder_is_slow(builder) ? F64 : dtype);
                Case c = builder_sized(builder, op, dtype, rows_for(builder, history, size),
                                       SIZES[size].width);
                add_history(builder, c, history, turn);
            }
        }
}
