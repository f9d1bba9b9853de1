#include "plan/draft.h"

#include <stdlib.h>

/* False if the hash was there already. */
static bool insert(uint64_t *set, int64_t size, uint64_t hash) {
    for (uint64_t at = hash % (uint64_t)size;; at = (at + 1) % (uint64_t)size) {
        if (set[at] == hash)
            return false;
        if (!set[at]) {
            set[at] = hash;
            return true;
        }
    }
}

static bool make_room(Draft *draft) {
    Plan *plan = draft->plan;
    Case *cases = array_grow(plan->cases, plan->count, &plan->capacity, sizeof *cases);
    if (!cases)
        return false;
    plan->cases = cases;
    if (2 * draft->seen_count < draft->seen_size)
        return true;
    int64_t size = 2 * draft->seen_size + 4096;
    uint64_t *seen = calloc((size_t)size, sizeof *seen);
    if (!seen)
        return false;
    for (int64_t i = 0; i < draft->seen_size; i++)
        if (draft->seen[i])
            insert(seen, size, draft->seen[i]);
    free(draft->seen);
    draft->seen = seen;
    draft->seen_size = size;
    return true;
}

static bool add_if_new(Draft *draft, const Case *c) {
    draft->exhausted = draft->exhausted || !make_room(draft);
    if (draft->exhausted || !insert(draft->seen, draft->seen_size, case_hash(c) | 1))
        return false;
    draft->seen_count++;
    draft->plan->cases[draft->plan->count++] = *c;
    return true;
}

void draft_add(Draft *draft, Case c) {
    while (!add_if_new(draft, &c) && !draft->exhausted)
        c.seed = (uint64_t)space_below(&draft->space, 1000000000);
}

void draft_add_once(Draft *draft, Case c) {
    add_if_new(draft, &c);
}

bool draft_add_shaped(Draft *draft, Levels levels, Case c, int percent) {
    levels_draw(&draft->space, &levels, percent);
    if (!draw_call(&draft->space, &levels, &c))
        return false;
    draft_add(draft, c);
    return !draft->exhausted;
}

/* A plain level asks for the plainest that the subject takes, which may not be 0. */
static bool has_levels(const Levels *levels, const Levels *wanted) {
    for (Feature f = 0; f < FEATURE_COUNT; f++)
        if (wanted->of[f] != ANY && wanted->of[f] != levels->of[f] &&
            (f < FIRST_OPTION || wanted->of[f] != 0))
            return false;
    return true;
}

bool draft_find(Draft *draft, const Levels *wanted, int percent, Levels *levels, Case *c) {
    /* The rarest pairs that can occur, a wide RMS norm with a beta say, take about 100 draws. */
    for (int attempt = 0; attempt < 600; attempt++) {
        *levels = *wanted;
        levels_draw(&draft->space, levels, percent);
        if (draw_case(&draft->space, levels, c) && has_levels(levels, wanted))
            return true;
    }
    return false;
}

Levels plain_on(const Draft *draft, Fill fill) {
    Levels levels = levels_plain();
    levels.of[F_FILL] = draft->space.levels[F_FILL] >> fill & 1 ? fill : ANY;
    levels.of[F_EPS] = draft->space.request->eps_count ? ANY : 0;
    return levels;
}

int next_in(uint32_t set, int from) {
    uint32_t later = set & (~1U << from);
    return __builtin_ctz(later ? later : set);
}
