#include "plan/emulated_suite.h"

#include "base/hash.h"
#include "model/case_id.h"
#include "model/emulation_cost.h"

/* In the units of emulation_cost. A suite may spend the first on each case that it has. No single
 * case may cost more than the second, unless it meets a limit of a GPU or has the user's shape. */
static const double USUAL_COST = 12000, MOST_COST = 1 << 21, MOST_CHOSEN_COST = 1 << 25;

enum { MOST_GRID_ROWS = 65535, USUAL_SHARED_BYTES = 48 << 10, MOST_SHARED_BYTES = 228 << 10 };

/* The ways in which only a large case can make a kernel fail. */
typedef enum {
    MANY_GROUPS,
    MANY_GROUPS_OF_SEVERAL_AXES,
    LONG_SUMS_OF_GRADIENTS,
    PAST_ANY_SHARED_MEMORY,
    PAST_USUAL_SHARED_MEMORY, /* one for each dtype from here */
    LIMIT_COUNT = PAST_USUAL_SHARED_MEMORY + X_DTYPE_COUNT
} Limit;

static bool meets(const Case *c, Limit limit) {
    View view = case_view(c);
    int64_t group_bytes = view.group_size * (int64_t)DTYPES[c->dtype].size;
    bool is_tall = view.groups > MOST_GRID_ROWS + 1 && view.group_size > 2;
    if (case_has_any(c, OPTION(OPT_FORWARD_ONLY) | OPTION(OPT_INFERENCE)) || !view.elements ||
        c->history != NO_HISTORY)
        return false;
    switch (limit) {
    case MANY_GROUPS:
        return is_tall;
    case MANY_GROUPS_OF_SEVERAL_AXES:
        return is_tall && OPS[c->op].by_rows && c->shape.dims[c->shape.rank - 1] < view.group_size;
    case LONG_SUMS_OF_GRADIENTS:
        return c->fill == FILL_SEESAW;
    case PAST_ANY_SHARED_MEMORY:
        return group_bytes > MOST_SHARED_BYTES;
    default:
        return c->dtype == (Dtype)(limit - PAST_USUAL_SHARED_MEMORY) &&
               group_bytes > USUAL_SHARED_BYTES;
    }
}

/* For each op and limit, the cheapest case that meets it, or -1. */
typedef struct {
    int64_t of[OP_COUNT][LIMIT_COUNT];
} LimitCases;

static LimitCases find_limit_cases(const Plan *plan, int64_t first) {
    LimitCases found;
    memset(&found, -1, sizeof found);
    for (int64_t i = first; i < plan->count; i++)
        for (Limit limit = 0; limit < LIMIT_COUNT; limit++) {
            const Case *c = &plan->cases[i];
            int64_t *best = &found.of[c->op][limit];
            if (meets(c, limit) &&
                (*best < 0 || emulation_cost(c) < emulation_cost(&plan->cases[*best])))
                *best = i;
        }
    return found;
}

static bool is_limit_case(const LimitCases *limits, const Case *c, int64_t index) {
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
        if (limits->of[c->op][limit] == index)
            return true;
    return false;
}

/* Cases up to this cost all stay, and a dearer one by a chance that makes it cost as much. */
static double threshold_for(const Plan *plan, int64_t first, double budget) {
    const double step = 1.25;
    double threshold = MOST_COST;
    for (;;) {
        double total = 0;
        for (int64_t i = first; i < plan->count; i++) {
            double cost = emulation_cost(&plan->cases[i]);
            total += cost > MOST_COST ? 0 : MIN(cost, threshold);
        }
        if (total <= budget)
            return threshold;
        threshold /= step;
    }
}

void fit_to_emulator(Plan *plan, int64_t first, const Request *request) {
    bool has_own_shapes = request->draw == DRAW_UNSAID && request->sweep_count;
    LimitCases limits = find_limit_cases(plan, first);
    double budget = USUAL_COST * (double)(plan->count - first);
    double threshold = threshold_for(plan, first, budget);
    int64_t kept = first;
    for (int64_t i = first; i < plan->count; i++) {
        const Case *c = &plan->cases[i];
        double cost = emulation_cost(c);
        double luck = (double)(hash_mix(case_hash(c), 0) >> 11) * 0x1p-53;
        bool stays = cost <= MOST_COST && luck * cost <= threshold;
        if (has_own_shapes)
            stays = cost <= MOST_CHOSEN_COST;
        else if (is_limit_case(&limits, c, i))
            stays = cost <= MIN(budget, MOST_CHOSEN_COST);
        if (stays)
            plan->cases[kept++] = *c;
    }
    plan->too_dear += plan->count - kept;
    plan->count = kept;
}
