#include "filter/audit_rows.h"

#include "oracle/generate_inputs.h"

typedef struct {
    Filter *filter;
    const Tensors *got;
    int64_t row;
    Comparison comparison;
    uint64_t digest;
} Audit;

static bool disagree(const Audit *audit, const char *about, TensorId tensor) {
    audit->filter->disagreement =
        short_text("%s%s in row %s", about, TENSOR_NAMES[tensor], count_text(audit->row).text);
    return false;
}

static size_t row_bytes(const Audit *audit) {
    return dtype_bytes(audit->filter->job.dtype, audit->filter->job.cols);
}

static char *row_in(const Audit *audit, const void *tensor) {
    return (char *)tensor + (size_t)audit->row * row_bytes(audit);
}

/* Whether the GPU has the row that the CPU has made of an input. */
static bool input_agrees(const Audit *audit, TensorId tensor, const void *on_gpu, char *room) {
    if (!on_gpu)
        return true;
    filter_read(audit->filter, room, row_in(audit, on_gpu), row_bytes(audit));
    const char *own = row_in(audit, audit->filter->data->inputs.of[tensor].data);
    return memcmp(room, own, row_bytes(audit)) == 0 || disagree(audit, "", tensor);
}

static bool visit(void *context, const Expected *expected) {
    Audit *audit = context;
    const CaseData *data = audit->filter->data;
    TensorId tensor = expected->tensor;
    if (TENSOR(tensor) & SAVED_STATISTICS) {
        const Statistics *gpu = &audit->filter->statistics[audit->row].judged;
        Estimate own = tensor == MEAN ? saved_mean(gpu) : saved_rstd(gpu);
        return (own.value == *expected->value && own.error == *expected->budget) ||
               disagree(audit, "", tensor);
    }
    if (tensor == Y && data->inputs.of[Y].data)
        values_store(&data->inputs.of[Y], expected->slice, expected->value);
    const Values *got = &audit->got->of[tensor];
    compare(&audit->comparison, got, expected, pass_rule(data, tensor));
    for (int64_t i = 0; i < expected->slice.length; i++)
        audit->digest +=
            digest_of(values_at(got, expected->slice.first + i),
                      (Estimate){expected->value[i], expected->budget[i]}, &DTYPES[got->dtype]);
    return true;
}

static bool judge_row(Audit *audit, Direction direction, RowScore score, char *room) {
    Filter *filter = audit->filter;
    const FilterJob *job = &filter->job;
    TensorId output = direction == FORWARD ? Y : DX;
    generate_runs(filter->data, audit->row, audit->row + 1);
    if (!input_agrees(audit, X, job->x, room) || !input_agrees(audit, DY, job->dy, room))
        return false;
    if (!audit->got->of[output].data)
        return true;
    filter_read(filter, row_in(audit, audit->got->of[output].data), row_in(audit, job->got),
                row_bytes(audit));
    Computation right = computation_of(filter->data);
    if (oracle_walk_group(&right, direction, audit->row, visit, audit) != WALK_DONE)
        return false;
    if (audit->comparison.score != score.worst || audit->digest != score.digest ||
        audit->comparison.unbounded)
        return disagree(audit, "the error of ", output);
    return direction == BACKWARD || input_agrees(audit, Y, job->right_y, room);
}

bool audit_row(Filter *filter, Direction direction, const Tensors *got, int64_t row, RowScore score,
               Comparison *comparison) {
    Audit audit = {filter, got, .row = row};
    Pool pool = {0};
    char *room = pool_take(&pool, 1, row_bytes(&audit));
    bool agrees = room && judge_row(&audit, direction, score, room);
    comparison_merge(comparison, &audit.comparison);
    pool_free(&pool);
    return agrees;
}
