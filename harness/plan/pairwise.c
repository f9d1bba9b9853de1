
#include "plan/pairwise.h"

#include <stdlib.h>

enum { SLOTS = FEATURE_COUNT * MOST_LEVELS, CANDIDATES = 10 };

/* The chance of each option that a pair leaves open: enough that options meet, as few are plain. */
enum { OPTION_PERCENT = 40 };

/* A case of this cost must meet twice the pairs of a tiny one to be preferred. */
static const double DEAR_COST = 65536;

typedef struct {
    const Space *space;
    bool met[SLOTS][SLOTS];
} Coverage;

/* The pairs of a library of many fusions would crowd out all else, so those have chosen cases. */
static Feature paired_count(const Space *space) {
    return has_many_fusions(space) && space->request->rounds <= 1 ? FIRST_FUSION
                                                                  : space->feature_count;
}

static int slot(Feature feature, int level) {
    return (int)feature * MOST_LEVELS + level;
}

/* Counts the pairs of these levels that were missing, and with `mark` notes them. */
static int meet(Coverage *coverage, const Levels *levels, bool mark) {
    int fresh = 0;
    Feature count = paired_count(coverage->space);
    for (Feature a = 0; a < count; a++)
        for (Feature b = a + 1; b < count; b++) {
            if (levels->of[F_ROWS] == ROWS_NONE && a != F_ROWS && b != F_ROWS)
                continue; /* an empty case shows nothing of its other features */
            if (!coverage->space->levels[b])
                continue;
            bool *met = &coverage->met[slot(a, levels->of[a])][slot(b, levels->of[b])];
            fresh += !*met;
            *met |= mark;
        }
    return fresh;
}

static void cover_pair(PlanBuilder *builder, Coverage *coverage, const Levels *wanted) {
    Levels best_levels = {0};
    Case best = {0};
    double best_worth = 0;
    for (int candidate = 0; candidate < CANDIDATES; candidate++) {
        Levels levels;
        Case c;
        if (!builder_find(builder, wanted, OPTION_PERCENT, &levels, &c))
            break;
        if (levels.of[F_ROWS] == ROWS_NONE && wanted->of[F_ROWS] == ANY)
            continue;
        double worth = meet(coverage, &levels, false) / (1 + (double)case_cost(&c) / DEAR_COST);
        if (worth > best_worth) {
            best_worth = worth;
            best_levels = levels;
            best = c;
        }
    }
    if (best_worth > 0) {
        meet(coverage, &best_levels, true);
        builder_add(builder, best);
    }
}

static void cover_features(PlanBuilder *builder, Coverage *coverage, Feature a, Feature b) {
    const uint32_t *levels = builder->space.levels;
    /* Fast paths are often taken only by the plain call, so shapes and data are covered in it. */
    Levels wanted = b < FIRST_OPTION ? levels_plain() : levels_any();
    for (int i = 0; i < MOST_LEVELS; i++)
        for (int j = 0; j < MOST_LEVELS; j++) {
            if (!has_bit(levels[a], i) || !has_bit(levels[b], j) ||
                coverage->met[slot(a, i)][slot(b, j)])
                continue;
            wanted.of[a] = (uint8_t)i;
            wanted.of[b] = (uint8_t)j;
            cover_pair(builder, coverage, &wanted);
        }
}

void add_pairs(PlanBuilder *builder) {
    Coverage *coverage = calloc(1, sizeof *coverage);
    builder->exhausted |= !coverage;
    if (!coverage)
        return;
    coverage->space = &builder->space;
    cover_features(builder, coverage, F_WIDTH, F_ROWS); /* the most pairs, and the dearest */
    for (Feature b = 1; b < paired_count(&builder->space); b++)
        for (Feature a = 0; a < b; a++)
            cover_features(builder, coverage, a, b);
    free(coverage);
}
