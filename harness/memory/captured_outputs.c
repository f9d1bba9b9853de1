#include "memory/captured_outputs.h"

enum { CHUNK = 512 };

bool outputs_open(Outputs *outputs, CaseData *data, TensorSet tensors) {
    *outputs = (Outputs){.tensors = tensors};
    bool opened = case_data_allocate(data, tensors, &outputs->room);
    outputs->values = outputs->room;
    return opened;
}

void outputs_take(Outputs *outputs, TensorId tensor, const void *seen, int threads) {
    Values *values = &outputs->values.of[tensor];
    const Values *twin = outputs->twin ? &outputs->twin->of[tensor] : NULL;
    bool same = twin && (seen == twin->data ||
                         parallel_same(threads, seen, twin->data, values_bytes(twin)));
    *values = same ? *twin : outputs->room.of[tensor];
    if (!same && seen != values->data)
        parallel_copy(threads, values->data, seen, values_bytes(values));
}

static bool start_spread(Outputs *outputs, CaseData *data, TensorId tensor) {
    const Values *values = &outputs->values.of[tensor];
    Values *greatest = &outputs->greatest.of[tensor];
    if (!greatest->data) {
        *greatest = *values;
        greatest->data = pool_take(&data->pool, 1, values_bytes(values));
        for (int end = 0; end < 2; end++)
            outputs->period_of[end][tensor] =
                pool_take(&data->pool, values->count, sizeof(int64_t));
    }
    if (data->pool.exhausted)
        return false;
    memcpy(greatest->data, values->data, values_bytes(values));
    for (int end = 0; end < 2; end++)
        memset(outputs->period_of[end][tensor], 0, (size_t)values->count * sizeof(int64_t));
    outputs->spread |= TENSOR(tensor);
    return true;
}

bool outputs_widen(Outputs *outputs, CaseData *data, TensorId tensor, const Values *other,
                   int64_t period) {
    if (!(outputs->spread & TENSOR(tensor)) && !start_spread(outputs, data, tensor))
        return false;
    bool any_nan = false;
    for (int64_t first = 0; first < other->count; first += CHUNK) {
        Slice slice = slice_run(first, MIN(CHUNK, other->count - first));
        double fresh[CHUNK];
        double known[CHUNK];
        values_load(other, slice, fresh);
        for (int end = 0; end < 2; end++) {
            const Values *kept = end ? &outputs->greatest.of[tensor] : &outputs->values.of[tensor];
            bool changed = false;
            values_load(kept, slice, known);
            for (int64_t i = 0; i < slice.length; i++) {
                if (isnan(known[i]) || (end ? fresh[i] <= known[i] : fresh[i] >= known[i]))
                    continue;
                known[i] = fresh[i];
                outputs->period_of[end][tensor][first + i] = period;
                any_nan |= isnan(fresh[i]) != 0;
                changed = true;
            }
            if (changed)
                values_store(kept, slice, known);
        }
    }
    return !any_nan;
}

static bool same_values(const Values *a, const Values *b) {
    return a->data == b->data || memcmp(a->data, b->data, values_bytes(a)) == 0;
}

bool outputs_identical(const Outputs *a, const Outputs *b, TensorId tensor) {
    if ((a->spread ^ b->spread) & TENSOR(tensor))
        return false;
    return same_values(&a->values.of[tensor], &b->values.of[tensor]) &&
           (!(a->spread & TENSOR(tensor)) ||
            same_values(&a->greatest.of[tensor], &b->greatest.of[tensor]));
}

int64_t outputs_count_nans(const Outputs *outputs) {
    int64_t nans = 0;
    FOR_EACH_TENSOR (tensor, outputs->tensors) {
        const Values *values = &outputs->values.of[tensor];
        double loaded[CHUNK];
        for (int64_t first = 0; first < values->count; first += CHUNK) {
            Slice slice = slice_run(first, MIN(CHUNK, values->count - first));
            values_load(values, slice, loaded);
            for (int64_t i = 0; i < slice.length; i++)
                nans += isnan(loaded[i]) != 0;
        }
    }
    return nans;
}

bool outputs_judge(const Outputs *outputs, CaseData *data, Direction direction, Kept *kept,
                   Comparisons *comparisons) {
    data->pool.exhausted |= !judge(data, direction, &outputs->values, kept, comparisons);
    if (data->pool.exhausted || !outputs->spread)
        return !data->pool.exhausted;
    Tensors greatest = outputs->values;
    Comparisons upper;
    FOR_EACH_TENSOR (tensor, outputs->spread)
        greatest.of[tensor] = outputs->greatest.of[tensor];
    data->pool.exhausted |= !judge(data, direction, &greatest, NULL, &upper);
    if (data->pool.exhausted)
        return false;
    FOR_EACH_TENSOR (tensor, outputs->spread) {
        Comparison *worst = &comparisons->of[tensor];
        int end = upper.of[tensor].score > worst->score;
        if (end)
            *worst = upper.of[tensor];
        worst->index += outputs->period_of[end][tensor][worst->index] * greatest.of[tensor].count;
    }
    return true;
}
