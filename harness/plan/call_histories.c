#include "plan/call_histories.h"

#include "model/sequence.h"

/* A small size, a model's, and two that are tall enough for their sums to be split. */
static const struct { int64_t rows, width; } SIZES[] = {{4, 24}, {6, 768}, {136, 64}, {1544, 32}};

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
    if (history == MANY_STEPS || other_call_of(space->subject, &c, &other))
        builder_add(builder, c);
}

void add_histories(PlanBuilder *builder) {
    const uint32_t *levels = builder->space.levels;
    int sizes = builder_is_slow(builder) ? 1 : COUNT_OF(SIZES) - !builder_can_afford_more(builder);
    int dtype = F64;
    FOR_EACH_LEVEL (op, builder, F_OP)
        for (History history = NO_HISTORY + 1; history < HISTORY_COUNT; history++) {
            /* Training follows inference, and inference training, in every size. */
            bool is_long = history == MANY_STEPS || history == AFTER_WARM_UP;
            int turns = is_long ? 1 : sizes * (changes_mode(history) ? 2 : 1);
            for (int turn = 0; turn < turns; turn++) {
                int size = changes_mode(history) ? turn / 2 : turn;
                dtype = next_in(levels[F_DTYPE], builder_is_slow(builder) ? F64 : dtype);
                Case c = builder_sized(builder, op, dtype, SIZES[size].rows, SIZES[size].width);
                add_history(builder, c, history, turn);
            }
        }
}
