#include "diagnose/inspect_elements.h"

#include <limits.h>

#include "model/npy_write.h"

/* Every output's expectation, whole. */
typedef struct {
    Values want[TENSOR_COUNT], budget[TENSOR_COUNT];
    double *scores[TENSOR_COUNT];
} Whole;

static bool keep(void *context, const Expected *expected) {
    const Whole *whole = context;
    values_store(&whole->want[expected->tensor], expected->slice, expected->value);
    values_store(&whole->budget[expected->tensor], expected->slice, expected->budget);
    return true;
}

static bool dump(const CaseData *p, const char *folder, TensorId tensor, const char *suffix,
                 const Values *values, Error *error) {
    char path[PATH_MAX];
    SET_TEXT(path, "%s/%s%s.npy", folder, TENSOR_NAMES[tensor], suffix);
    Shape shape = tensor_shape(&p->block, tensor);
    return npy_write(path, &shape, values->dtype, values->data, error);
}

bool dump_inputs(const CaseData *p, const char *folder, Error *error) {
    Access forward = case_access(&p->c, p->conventions, FORWARD);
    Access backward = case_access(&p->c, p->conventions, BACKWARD);
    FOR_EACH_TENSOR (tensor, forward.reads | (backward.reads & ~forward.writes)) {
        bool updated = (forward.writes | backward.writes) & TENSOR(tensor);
        if (!dump(p, folder, tensor, updated ? ".before" : "", &p->inputs.of[tensor], error))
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

static void score_all(const CaseData *p, const Values *got, const Whole *whole, TensorId tensor,
                      Listing *listing) {
    const double *want = whole->want[tensor].data;
    const double *budget = whole->budget[tensor].data;
    double *scores = whole->scores[tensor];
    values_load(got, slice_run(0, got->count), scores);
    score_elements(scores, want, budget, got->count, &DTYPES[got->dtype],
                   p->settings.of[tensor].rule.set, scores);
    listing->count = got->count;
    for (int64_t i = 0; i < got->count; i++) {
        listing->wrong += scores[i] > 1;
        if (listing->listed < MOST_LISTED || scores[i] > listing->elements[MOST_LISTED - 1].score)
            list(listing, (Element){i, values_at(got, i), want[i], budget[i], scores[i]});
    }
}

/* The largest wrong output has the most to show; if none is wrong, the largest of all. */
static TensorId tensor_to_map(const ElementDetails *details, TensorSet outputs) {
    TensorId best = NO_TENSOR;
    double most = 0;
    FOR_EACH_TENSOR (tensor, outputs) {
        double worth = (double)details->of[tensor].count * (details->of[tensor].wrong ? 0x1p60 : 1);
        best = worth > most ? tensor : best;
        most = MAX(most, worth);
    }
    return best;
}

static void draw_map(const CaseData *p, TensorId tensor, const double *scores,
                     ElementDetails *details) {
    ErrorMap *map = &details->map;
    bool by_rows = OPS[p->c.op].by_rows;
    bool like_x = TENSOR(tensor) & X_SHAPED_TENSORS;
    bool saved = TENSOR(tensor) & SAVED_STATISTICS;
    int64_t count = details->of[tensor].count;
    map->tensor = tensor;
    map->cols = like_x ? (by_rows ? p->view.D : p->view.S) : saved ? 1 : count;
    map->rows = count / map->cols;
    map->cell_rows = (int)MIN(map->rows, MAP_ROWS);
    map->cell_cols = (int)MIN(map->cols, MAP_COLS);
    for (int64_t i = 0; i < count; i++) {
        float *cell = &map->scores[i / map->cols * map->cell_rows / map->rows]
                                  [i % map->cols * map->cell_cols / map->cols];
        *cell = MAX(*cell, (float)scores[i]);
    }
    if (details->of[tensor].wrong)
        SET_TEXT(details->pattern, "%s is wrong %s", TENSOR_NAMES[tensor],
                 describe_pattern(scores, map->rows, map->cols,
                                  by_rows ? "row"
                                  : saved ? "group"
                                          : "channel plane",
                                  by_rows  ? "column"
                                  : like_x ? "position"
                                           : "channel")
                     .text);
}

bool inspect_elements(Oracle *o, Direction direction, const Tensors *got, const char *folder,
                      ElementDetails *details, Error *error) {
    const CaseData *p = o->problem;
    TensorSet outputs = case_access(&p->c, p->conventions, direction).writes & p->tensors;
    outputs &= p->view.elements || direction == BACKWARD ? ALL_TENSORS : 0;
    Pool pool = {0};
    Whole whole = {0};
    FOR_EACH_TENSOR (tensor, outputs) {
        int64_t count = got->of[tensor].count;
        whole.want[tensor] = (Values){pool_take(&pool, count, sizeof(double)), F64, count};
        whole.budget[tensor] = (Values){pool_take(&pool, count, sizeof(double)), F64, count};
        whole.scores[tensor] = pool_take(&pool, count, sizeof(double));
    }
    memset(details, 0, sizeof *details);
    bool done = (!pool.exhausted && oracle_walk(o, direction, NULL, keep, &whole)) ||
                FAIL(error, "out of memory");
    FOR_EACH_TENSOR (tensor, done ? outputs : 0) {
        score_all(p, &got->of[tensor], &whole, tensor, &details->of[tensor]);
        done =
            done && (!folder || (dump(p, folder, tensor, "", &got->of[tensor], error) &&
                                 dump(p, folder, tensor, ".want", &whole.want[tensor], error) &&
                                 dump(p, folder, tensor, ".budget", &whole.budget[tensor], error)));
    }
    TensorId tensor = tensor_to_map(details, outputs);
    if (tensor != NO_TENSOR)
        draw_map(p, tensor, whole.scores[tensor], details);
    pool_free(&pool);
    return done;
}
