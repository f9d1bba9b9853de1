#include "filter/clear_call.h"

#include "base/hash.h"
#include "checks/gradients_vs_reference.h"
#include "filter/audit_rows.h"
#include "filter/column_sums.h"

/* What needs more than this share of its budget is for the CPU to judge. */
static const double NEAR_BUDGET = 0.5;

/* Rows are judged one by one, so past this share of them the CPU is quicker to take them all. */
enum { MOST_NEAR_SHARE = 16 };

/* These come on top of the first, the last and a random one, which the differences take. */
enum { SAMPLED_ROWS = 5 };

typedef struct {
    Filter *filter;
    Direction direction;
    const Tensors *got;
    Kept *kept;
    Comparisons *comparisons;
    RowScore *scores;
    bool *is_audited; /* for each row */
} Clearing;

/* For an output that is not shaped like x. */
static bool is_far_within(const Clearing *clearing, TensorId tensor, Bounded expected) {
    const Values *got = &clearing->got->of[tensor];
    Comparison *comparison = &clearing->comparisons->of[tensor];
    Expected whole = {tensor, slice_run(0, got->count), expected.value, expected.error};
    if (clearing->kept)
        keep_expected(clearing->kept, &whole);
    compare(comparison, got, &whole, pass_rule(clearing->filter->data, tensor));
    return comparison->score <= NEAR_BUDGET && !comparison->unbounded;
}

static bool clear_statistics(const Clearing *clearing) {
    Filter *filter = clearing->filter;
    Bounded expected = bounded_take(&filter->data->pool, filter->job.rows);
    FOR_EACH_TENSOR (tensor, SAVED_STATISTICS) {
        if (!expected.value || !clearing->got->of[tensor].data)
            continue;
        for (int64_t row = 0; row < filter->job.rows; row++) {
            const Statistics *s = &filter->statistics[row].judged;
            bounded_set(expected, row, tensor == MEAN ? saved_mean(s) : saved_rstd(s));
        }
        if (!is_far_within(clearing, tensor, expected))
            return false;
        clearing->is_audited[clearing->comparisons->of[tensor].index] = true;
    }
    return expected.value;
}

static bool clear_parameter_gradients(const Clearing *clearing) {
    Filter *filter = clearing->filter;
    TensorSet gradients = filter->data->tensors & AFFINE_GRADIENTS;
    if (!gradients)
        return true;
    Computation right = computation_of(filter->data);
    ParameterSums sums[MOST_NORM_SUMS];
    const Stage stage = {.computation = &right, .sums = sums};
    Bounded expected = bounded_take(&filter->data->pool, filter->job.cols);
    if (!expected.value || !sum_columns(filter, sums))
        return false;
    FOR_EACH_TENSOR (tensor, gradients) {
        for (int64_t col = 0; col < filter->job.cols; col++)
            bounded_set(expected, col, parameter_gradient(&stage, tensor, col));
        if (!is_far_within(clearing, tensor, expected))
            return false;
    }
    return true;
}

/* Marks the worst row and those near their budget. False if one is over it, or many are near. */
static bool score_rows(const Clearing *clearing, TensorId output) {
    Filter *filter = clearing->filter;
    FilterJob *job = &filter->job;
    const DeviceCopy *copy = &filter->buffers->copies[output];
    RowScore *scores = clearing->scores;
    job->got = copy->region.data;
    if (copy->of != clearing->got->of[output].data ||
        !filter_run(filter, output == Y ? "score_y" : "score_dx", job->rows * ROW_TEAM))
        return false;
    filter_read(filter, scores, job->scores, (size_t)job->rows * sizeof *scores);
    int64_t worst = 0;
    int64_t near = 0;
    for (int64_t row = 0; row < job->rows; row++) {
        double score = scores[row].worst;
        if (!(score <= 1))
            return false;
        worst = score > scores[worst].worst ? row : worst;
        near += score > NEAR_BUDGET;
        clearing->is_audited[row] |= score > NEAR_BUDGET;
    }
    clearing->is_audited[worst] = true;
    return near <= job->rows / MOST_NEAR_SHARE;
}

static void mark_sample(const Clearing *clearing) {
    const CaseData *data = clearing->filter->data;
    for (int64_t number = 0; number < probe_groups(data); number++)
        clearing->is_audited[probe_group(data, number)] = true;
    uint64_t draw = hash_mix(data->c.seed, clearing->direction);
    for (int number = 0; number < SAMPLED_ROWS; number++) {
        draw = hash_mix(draw, (uint64_t)number);
        clearing->is_audited[draw % (uint64_t)data->view.groups] = true;
    }
}

static bool clear_rows(const Clearing *clearing) {
    TensorId output = clearing->direction == FORWARD ? Y : DX;
    const Values *got = &clearing->got->of[output];
    Comparison *comparison = &clearing->comparisons->of[output];
    if (got->data && !score_rows(clearing, output))
        return false;
    mark_sample(clearing);
    for (int64_t row = 0; row < clearing->filter->job.rows; row++)
        if (clearing->is_audited[row] &&
            !audit_row(clearing->filter, clearing->direction, clearing->got, row,
                       clearing->scores[row], comparison))
            return false;
    comparison->count = got->count;
    /* Where zeros would pass in these rows, only all the rows can say whether that is so. */
    return !got->data || comparison->rejects_zeros;
}

bool filter_clears(Filter *filter, Direction direction, const Tensors *got, Kept *kept,
                   Comparisons *comparisons) {
    CaseData *data = filter->data;
    *comparisons = (Comparisons){0};
    Clearing clearing = {filter,
                         direction,
                         got,
                         kept,
                         comparisons,
                         pool_zeros(&data->pool, filter->job.rows, sizeof(RowScore)),
                         pool_zeros(&data->pool, filter->job.rows, sizeof(bool))};
    if (data->pool.exhausted)
        return false;
    if (direction == BACKWARD)
        return clear_parameter_gradients(&clearing) && clear_rows(&clearing);
    const Values *y = &data->inputs.of[Y];
    if (y->data)
        expect_use(y->data, values_bytes(y), USED_IN_PLACES);
    bool is_clear = clear_statistics(&clearing) && clear_rows(&clearing);
    if (y->data && is_clear)
        device_copy_stand_in(&filter->right_y, y->data, values_bytes(y));
    else if (y->data)
        expect_use(y->data, values_bytes(y), USED_WHOLE);
    return is_clear;
}
