#include "oracle/case_data.h"

void values_load(const Values *values, Slice slice, double *to) {
    for (int64_t piece = 0; piece < slice.pieces; piece++)
        dtype_load(values->dtype, values->data, slice.first + piece * slice.step,
                   to + piece * slice.length, slice.length);
}

void values_store(const Values *values, Slice slice, const double *from) {
    for (int64_t piece = 0; piece < slice.pieces; piece++)
        dtype_store(values->dtype, from + piece * slice.length, values->data,
                    slice.first + piece * slice.step, slice.length);
}

void values_prefetch(const Values *values, int64_t first, int64_t count) {
    enum { CACHE_LINE = 64, FOR_READING = 0, SECOND_LEVEL = 2 };
    if (!values->data || first + count > values->count)
        return;
    const char *start = (const char *)values->data + dtype_bytes(values->dtype, first);
    for (size_t at = 0; at < dtype_bytes(values->dtype, count); at += CACHE_LINE)
        __builtin_prefetch(start + at, FOR_READING, SECOND_LEVEL);
}

double values_at(const Values *values, int64_t index) {
    double value = 0;
    dtype_load(values->dtype, values->data, index, &value, 1);
    return value;
}

bool case_data_allocate(CaseData *data, TensorSet wanted, Tensors *tensors) {
    *tensors = (Tensors){0};
    FOR_EACH_TENSOR (tensor, wanted) {
        Values *values = &tensors->of[tensor];
        values->dtype = tensor_dtype(&data->c, data->conventions, tensor);
        values->count = tensor_elements(&data->block, tensor);
        values->data = pool_take(&data->pool, values->count, DTYPES[values->dtype].size);
    }
    return !data->pool.exhausted;
}

CaseData case_data_describe(const Case *c, uint64_t conventions, const Settings *settings) {
    Case block = case_block(c);
    return (CaseData){*c,
                      block,
                      conventions,
                      settings_for(settings, c),
                      case_view(&block),
                      case_view(c).group_size,
                      .tensors = case_tensors(c, conventions),
                      .is_finite = case_is_finite(c)};
}

bool case_data_open(CaseData *data, const Case *c, uint64_t conventions, const Settings *settings) {
    *data = case_data_describe(c, conventions, settings);
    return case_data_allocate(data, case_access(c, conventions, BACKWARD).reads, &data->inputs);
}

void case_data_close(CaseData *data) {
    pool_free(&data->pool);
}

int64_t sample_repeats(const CaseData *data, int64_t sample) {
    int64_t tile = data->c.tile;
    if (!tile)
        return 1;
    int64_t outer = data->c.shape.dims[0];
    return outer / tile + (sample / (data->view.N / tile) < outer % tile);
}

int part_count_for(const CaseData *data, double work) {
    /* Each part has some thirty arrays of its own, as long as a group or as gamma. These limits
     * keep them to about 60 MB in all, and give each part a millisecond's work, which a thread is
     * worth. */
    enum { MOST_ELEMENTS_IN_ALL_PARTS = 1 << 18, LEAST_WORK = 1 << 18 };
    int64_t longest = MAX(MAX(data->view.group_size, data->view.parameters), 1);
    FOR_EACH_TENSOR (tensor, data->tensors & BROADCAST_TENSORS & GRADIENTS) /* with four arrays */
        longest = MAX(longest, tensor_elements(&data->block, tensor) / 8);
    int64_t affordable = MOST_ELEMENTS_IN_ALL_PARTS / longest;
    int64_t worthwhile = (int64_t)MIN(work / LEAST_WORK, MOST_PARTS);
    return (int)MAX(MIN(MIN(worthwhile, data->view.groups), affordable), 1);
}

int part_count(const CaseData *data) {
    return part_count_for(data, (double)data->view.elements);
}
