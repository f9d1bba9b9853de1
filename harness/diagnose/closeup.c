#include "diagnose/closeup.h"

#include <limits.h>

#include "core/npy.h"

/* Every output's expectation, whole. */
typedef struct {
    Values want[ROLE_COUNT], budget[ROLE_COUNT];
    double *scores[ROLE_COUNT];
} Whole;

static bool keep(void *context, const Expected *expected) {
    const Whole *whole = context;
    values_store(&whole->want[expected->role], expected->slice, expected->value);
    values_store(&whole->budget[expected->role], expected->slice, expected->budget);
    return true;
}

static bool dump(const Problem *p, const char *folder, Role role, const char *suffix,
                 const Values *values, Error *error) {
    char path[PATH_MAX];
    SET_TEXT(path, "%s/%s%s.npy", folder, ROLE_NAMES[role], suffix);
    Shape shape = role_shape(&p->block, role);
    return npy_write(path, &shape, values->dtype, values->data, error);
}

bool dump_inputs(const Problem *p, const char *folder, Error *error) {
    Access forward = case_access(&p->c, p->conventions, FORWARD);
    Access backward = case_access(&p->c, p->conventions, BACKWARD);
    FOR_EACH_ROLE (role, forward.reads | (backward.reads & ~forward.writes)) {
        bool updated = (forward.writes | backward.writes) & ROLE(role);
        if (!dump(p, folder, role, updated ? ".before" : "", &p->inputs.of[role], error))
            return false;
    }
    return true;
}

/* Keeps all of a small tensor in order, and the worst of a large one, worst first. */
static void list(Listing *listing, Element element) {
    int at = MIN(listing->listed, MOST_LISTED);
    for (;
         listing->count > MOST_LISTED && at > 0 && listing->elements[at - 1].score < element.score;
         at--)
        if (at < MOST_LISTED)
            listing->elements[at] = listing->elements[at - 1];
    if (at < MOST_LISTED)
        listing->elements[at] = element;
    listing->listed = MIN(listing->listed + 1, MOST_LISTED);
}

static void score_all(const Problem *p, const Values *got, const Whole *whole, Role role,
                      Listing *listing) {
    const double *want = whole->want[role].data;
    const double *budget = whole->budget[role].data;
    double *scores = whole->scores[role];
    values_load(got, slice_run(0, got->count), scores);
    score_elements(scores, want, budget, got->count, &DTYPES[got->dtype],
                   p->settings.of[role].rule.set, scores);
    listing->count = got->count;
    for (int64_t i = 0; i < got->count; i++) {
        listing->wrong += scores[i] > 1;
        if (listing->listed < MOST_LISTED || scores[i] > listing->elements[MOST_LISTED - 1].score)
            list(listing, (Element){i, values_at(got, i), want[i], budget[i], scores[i]});
    }
}

/* The largest wrong output has the most to show; if none is wrong, the largest of all. */
static Role role_to_map(const Closeup *closeup, Roles outputs) {
    Role best = NO_ROLE;
    double most = 0;
    FOR_EACH_ROLE (role, outputs) {
        double worth = (double)closeup->of[role].count * (closeup->of[role].wrong ? 0x1p60 : 1);
        best = worth > most ? role : best;
        most = MAX(most, worth);
    }
    return best;
}

static void draw_map(const Problem *p, Role role, const double *scores, Closeup *closeup) {
    ErrorMap *map = &closeup->map;
    bool by_rows = OPS[p->c.op].by_rows;
    bool like_x = ROLE(role) & X_SHAPED_ROLES;
    bool saved = ROLE(role) & SAVED_ROLES;
    int64_t count = closeup->of[role].count;
    map->role = role;
    map->cols = like_x ? (by_rows ? p->view.D : p->view.S) : saved ? 1 : count;
    map->rows = count / map->cols;
    map->cell_rows = (int)MIN(map->rows, MAP_ROWS);
    map->cell_cols = (int)MIN(map->cols, MAP_COLS);
    for (int64_t i = 0; i < count; i++) {
        float *cell = &map->scores[i / map->cols * map->cell_rows / map->rows]
                                  [i % map->cols * map->cell_cols / map->cols];
        *cell = MAX(*cell, (float)scores[i]);
    }
    if (closeup->of[role].wrong)
        SET_TEXT(closeup->pattern, "%s is wrong %s", ROLE_NAMES[role],
                 describe_pattern(scores, map->rows, map->cols,
                                  by_rows ? "row"
                                  : saved ? "group"
                                          : "channel plane",
                                  by_rows  ? "column"
                                  : like_x ? "position"
                                           : "channel")
                     .text);
}

bool take_closeup(Oracle *o, Direction direction, const Tensors *got, const char *folder,
                  Closeup *closeup, Error *error) {
    const Problem *p = o->problem;
    Roles outputs = case_access(&p->c, p->conventions, direction).writes & p->roles;
    outputs &= p->view.elements || direction == BACKWARD ? ALL_ROLES : 0;
    Pool pool = {0};
    Whole whole = {0};
    FOR_EACH_ROLE (role, outputs) {
        int64_t count = got->of[role].count;
        whole.want[role] = (Values){pool_take(&pool, count, sizeof(double)), F64, count};
        whole.budget[role] = (Values){pool_take(&pool, count, sizeof(double)), F64, count};
        whole.scores[role] = pool_take(&pool, count, sizeof(double));
    }
    memset(closeup, 0, sizeof *closeup);
    bool done = (!pool.exhausted && oracle_walk(o, direction, NULL, keep, &whole)) ||
                FAIL(error, "out of memory");
    FOR_EACH_ROLE (role, done ? outputs : 0) {
        score_all(p, &got->of[role], &whole, role, &closeup->of[role]);
        done = done && (!folder || (dump(p, folder, role, "", &got->of[role], error) &&
                                    dump(p, folder, role, ".want", &whole.want[role], error) &&
                                    dump(p, folder, role, ".budget", &whole.budget[role], error)));
    }
    Role role = role_to_map(closeup, outputs);
    if (role != NO_ROLE)
        draw_map(p, role, whole.scores[role], closeup);
    pool_free(&pool);
    return done;
}
