#include "diagnose/inspect_elements.h"

#include <limits.h>

#include "diagnose/error_pattern.h"
#include "model/npy_write.h"

/* Every output's expectation, whole. */
typedef struct {
    Kept kept;
    double *scores[TENSOR_COUNT];
} Whole;

static bool dump(const CaseData *data, const char *folder, TensorId tensor, const char *suffix,
                 const Values *values, Error *error) {
    char path[PATH_MAX];
    SET_TEXT(path, "%s/%s%s.npy", folder, TENSOR_NAMES[tensor], suffix);
    Shape shape = tensor_shape(&data->block, tensor);
    return npy_write(path, &shape, values->dtype, values->data, error);
}

bool dump_inputs(const CaseData *data, const char *folder, Error *error) {
    Access forward = case_access(&data->c, data->conventions, FORWARD);
    Access backward = case_access(&data->c, data->conventions, BACKWARD);
    FOR_EACH_TENSOR (tensor, forward.reads | (backward.reads & ~forward.writes)) {
        bool updated = (forward.writes | backward.writes) & TENSOR(tensor);
        if (!dump(data, folder, tensor, updated ? ".before" : "", &data->inputs.of[tensor], error))
            return false;
    }
    return true;
}

/* Keeps all of a small tensor in order, and the worst of a large one, worst first. */
static void list(Listing *listing, Element element) {
    int at = MIN(listing->listed, MOST_LISTED);
    bool sorted = listing->count > MOST_LISTED;
    while (sorted && at > 0 && listing->elements[at - 1].score < element.score) {
        if (at < MOST_LISTED)
            listing->elements[at] = listing->elements[at - 1];
        at--;
    }
    if (at < MOST_LISTED)
        listing->elements[at] = element;
    listing->listed = MIN(listing->listed + 1, MOST_LISTED);
}

static void score_all(const CaseData *data, const Values *got, const Whole *whole, TensorId tensor,
                      Listing *listing) {
    const double *want = whole->kept.value.of[tensor].data;
    const double *budget = whole->kept.budget.of[tensor].data;
    double *scores = whole->scores[tensor];
    PassRule rule = pass_rule(data, tensor);
    listing->count = got->count;
    for (int64_t i = 0; i < got->count; i++) {
        double value = values_at(got, i);
        score_by_rule(&value, &want[i], &budget[i], 1, &DTYPES[got->dtype], rule, &scores[i]);
        listing->wrong += scores[i] > 1;
        if (listing->listed < MOST_LISTED || scores[i] > listing->elements[MOST_LISTED - 1].score)
            list(listing, (Element){i, value, want[i], budget[i], scores[i]});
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

static void draw_map(const CaseData *data, TensorId tensor, const double *scores,
                     ElementDetails *details) {
    ErrorMap *map = &details->map;
    bool by_rows = OPS[data->c.op].by_rows;
    int64_t count = details->of[tensor].count;
    bool like_x = TENSOR(tensor) & X_SHAPED_TENSORS;
    bool saved =
        (TENSOR(tensor) & SAVED_STATISTICS) || (tensor == Y_SCALE && count == data->view.groups);
    map->tensor = tensor;
    map->cols = saved ? 1 : count;
    if (like_x)
        map->cols = by_rows ? data->view.D : data->view.S;
    else if (by_rows && tensor == Y_SCALE)
        map->cols = count / data->view.groups;
    else if (by_rows && (TENSOR(tensor) & BROADCAST_TENSORS))
        map->cols = tensor_spans(&data->c, tensor, data->c.axis) ? data->view.D : 1;
    map->rows = count / map->cols;
    map->cell_rows = (int)MIN(map->rows, MAP_ROWS);
    map->cell_cols = (int)MIN(map->cols, MAP_COLS);
    for (int64_t i = 0; i < count; i++) {
        float *cell = &map->scores[i / map->cols * map->cell_rows / map->rows]
                                  [i % map->cols * map->cell_cols / map->cols];
        *cell = MAX(*cell, (float)scores[i]);
    }
    if (!details->of[tensor].wrong)
        return;
    const char *row = saved ? "group" : "channel plane";
    const char *col = like_x ? "position" : "channel";
    Text where = describe_pattern(scores, map->rows, map->cols, by_rows ? "row" : row,
                                  by_rows ? "column" : col);
    SET_TEXT(details->pattern, "%s is wrong %s", TENSOR_NAMES[tensor], where.text);
}

bool inspect_elements(const CaseData *data, Direction direction, const Tensors *got,
                      const char *folder, ElementDetails *details, Error *error) {
    Computation right = computation_for(data, direction, got);
    TensorSet outputs = case_access(&data->c, data->conventions, direction).writes & data->tensors;
    outputs &= data->view.elements || direction == BACKWARD ? ALL_TENSORS : 0;
    Pool pool = {0};
    Whole whole = {0};
    FOR_EACH_TENSOR (tensor, outputs) {
        int64_t count = got->of[tensor].count;
        whole.kept.value.of[tensor] = (Values){pool_take(&pool, count, sizeof(double)), F64, count};
        whole.kept.budget.of[tensor] =
            (Values){pool_take(&pool, count, sizeof(double)), F64, count};
        whole.scores[tensor] = pool_take(&pool, count, sizeof(double));
    }
    memset(details, 0, sizeof *details);
    bool done = (!pool.exhausted &&
                 oracle_walk(&right, direction, keep_expected, &whole.kept) == WALK_DONE) ||
                FAIL(error, "out of memory");
    FOR_EACH_TENSOR (tensor, outputs) {
        if (!done)
            break;
        score_all(data, &got->of[tensor], &whole, tensor, &details->of[tensor]);
        done = (!folder ||
                (dump(data, folder, tensor, "", &got->of[tensor], error) &&
                 dump(data, folder, tensor, ".want", &whole.kept.value.of[tensor], error) &&
                 dump(data, folder, tensor, ".budget", &whole.kept.budget.of[tensor], error)));
    }
    TensorId tensor = tensor_to_map(details, outputs);
    if (tensor != NO_TENSOR)
        draw_map(data, tensor, whole.scores[tensor], details);
    pool_free(&pool);
    return done;
}
