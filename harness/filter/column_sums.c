#include "filter/column_sums.h"

#include "base/hash.h"
#include "checks/gradients_vs_reference.h"

static void open_sums(const CaseData *data, Pool *pool, ParameterSums sums[COLUMN_SUM_COUNT]) {
    parameter_gradients_open(sums, data, pool);
    for (int sum = PARAMETER_SUM_COUNT; sum < COLUMN_SUM_COUNT; sum++)
        sums[sum] = parameter_sums_open(data, ONLY_TOTAL, pool);
}

static ParameterProbe probe_in(const ParameterSums sums[COLUMN_SUM_COUNT], TensorId tensor) {
    if (tensor == DGAMMA)
        return (ParameterProbe){sums[GAMMA_CHANGE], sums[GAMMA_ROUNDING]};
    return (ParameterProbe){sums[BETA_CHANGE], sums[BETA_ROUNDING]};
}

/* The strip, as a case of its own whose rows have the statistics of the whole ones. */
typedef struct {
    const Filter *filter;
    CaseData narrow;
    StripRow *rows;
    ParameterSums sums[MOST_PARTS][COLUMN_SUM_COUNT];
} Strip;

static void sum_part_of_strip(void *context, int part) {
    Strip *strip = context;
    const Filter *filter = strip->filter;
    const FilterJob *job = &filter->job;
    double arrays[5][STRIP_COLUMNS];
    Norm norm = {.gamma_offset = job->form.gamma_offset,
                 .gamma = filter->gamma + job->strip_start,
                 .beta = filter->beta + job->strip_start,
                 .xhat = arrays[0],
                 .e_xhat = arrays[1],
                 .dx = arrays[2],
                 .e_dx = arrays[3],
                 .terms = arrays[4]};
    int64_t end = part_start(job->rows, part + 1, job->parts);
    for (int64_t row = part_start(job->rows, part, job->parts); row < end; row++) {
        norm.group = group_at(&strip->narrow, row);
        norm.x = strip->rows[row].x;
        norm.dy = strip->rows[row].dy;
        norm.precision = job->form.precision;
        norm_take_statistics(&norm, &filter->statistics[row].judged);
        norm_xhat(&norm);
        parameter_gradients_add(strip->sums[part], &norm);
        norm.precision = job->form_in_float64.precision;
        norm_take_statistics(&norm, &filter->statistics[row].in_float64);
        norm_xhat(&norm);
        FOR_EACH_TENSOR (tensor, AFFINE_GRADIENTS) {
            ParameterProbe probe = probe_in(strip->sums[part], tensor);
            parameter_probe_step(&probe, &norm, tensor);
        }
    }
}

static bool same_sum(const ParameterSums *own, int64_t col, Sum gpu) {
    return own->total[col] == gpu.total &&
           (!own->size || (own->size[col] == gpu.size && own->squares[col] == gpu.squares));
}

static bool audit_strip(Filter *filter, StripRow *rows, const ColumnSums *gpu) {
    CaseData *data = filter->data;
    const FilterJob *job = &filter->job;
    Shape shape = {.rank = 2, .dims = {job->rows, STRIP_COLUMNS}};
    Case narrow = case_plain(data->c.op, data->c.dtype, &shape);
    Strip strip = {filter, case_data_describe(&narrow, 0, &data->settings), .rows = rows};
    for (int part = 0; part < job->parts; part++)
        open_sums(&strip.narrow, &data->pool, strip.sums[part]);
    if (data->pool.exhausted)
        return false;
    parallel_for(data->settings.threads, job->parts, sum_part_of_strip, &strip);
    for (int sum = 0; sum < COLUMN_SUM_COUNT; sum++) {
        for (int part = 1; part < job->parts; part++)
            parameter_sums_merge(&strip.sums[0][sum], &strip.sums[part][sum], STRIP_COLUMNS);
        for (int64_t col = 0; col < STRIP_COLUMNS; col++)
            if (!same_sum(&strip.sums[0][sum], col, gpu[job->strip_start + col].of[sum])) {
                filter->disagreement =
                    short_text("a sum down column %s", count_text(job->strip_start + col).text);
                return false;
            }
    }
    return true;
}

bool sum_columns(Filter *filter, ParameterSums sums[MOST_NORM_SUMS]) {
    CaseData *data = filter->data;
    FilterJob *job = &filter->job;
    uint64_t starts = (uint64_t)(job->cols - STRIP_COLUMNS + 1);
    job->strip_start = (int64_t)(hash_mix(data->c.seed, (uint64_t)job->rows) % starts);
    ColumnSums *gpu = pool_take(&data->pool, job->cols, sizeof *gpu);
    StripRow *strip = pool_take(&data->pool, job->rows, sizeof *strip);
    ParameterSums all[COLUMN_SUM_COUNT];
    open_sums(data, &data->pool, all);
    if (data->pool.exhausted || !filter_run(filter, "sum_parts", job->parts * job->cols) ||
        !filter_run(filter, "merge_parts", job->cols) ||
        !filter_run(filter, "cut_strip", job->rows * STRIP_COLUMNS))
        return false;
    filter_read(filter, gpu, job->sums, (size_t)job->cols * sizeof *gpu);
    filter_read(filter, strip, job->strip, (size_t)job->rows * sizeof *strip);
    for (int sum = 0; sum < COLUMN_SUM_COUNT; sum++)
        for (int64_t col = 0; col < job->cols; col++) {
            all[sum].total[col] = gpu[col].of[sum].total;
            if (all[sum].size) {
                all[sum].size[col] = gpu[col].of[sum].size;
                all[sum].squares[col] = gpu[col].of[sum].squares;
            }
        }
    memcpy(sums, all, PARAMETER_SUM_COUNT * sizeof *sums);
    FOR_EACH_TENSOR (tensor, AFFINE_GRADIENTS)
        filter->probes[tensor] = probe_in(all, tensor);
    return audit_strip(filter, strip, gpu);
}
