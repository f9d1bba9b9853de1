
#include "memory/check_buffers.h"

#include "model/strided_copy.h"

typedef struct {
    Buffers *buffers;
    Outputs *outputs;
    Failure *damage;
    bool clean;
} Inspection;

/* Returns the message to fill in, or NULL if there is one already. */
static Failure *report(Inspection *in, Symptom symptom, TensorId tensor) {
    if (!in->clean)
        return NULL;
    in->clean = false;
    *in->damage = (Failure){.check = CHECK_MEMORY, .symptom = symptom, .tensor = tensor};
    return in->damage;
}

static void inspect_borders(Inspection *in, TensorId stored, TensorId shown) {
    const Buffer *buffer = &in->buffers->of[stored];
    GuardedBlock block = {buffer->layout.data, buffer->bytes, buffer->before,    buffer->after,
                          buffer->canary,      buffer->seen,  buffer->seen_after};
    int64_t offset = 0;
    if (!block_is_overrun(&block, &offset))
        return;
    Failure *failure = report(in, SAW_OVERRUN, shown);
    if (failure)
        SET_TEXT(failure->message, "%s was written %s%s", TENSOR_NAMES[shown],
                 describe_outside(offset, buffer->bytes, DTYPES[buffer->dtype].size).text,
                 describe_reach(&block, offset, DTYPES[buffer->dtype].size).text);
}

/* The last row that starts at or before an offset. */
static int64_t row_before(const nc_tensor *layout, int row_axis, int64_t offset) {
    int64_t row = 0;
    for (int axis = 0; axis < row_axis; axis++) {
        int64_t along = MIN(offset / layout->strides[axis], layout->shape[axis] - 1);
        offset -= along * layout->strides[axis];
        row = row * layout->shape[axis] + along;
    }
    return row;
}

/* Compares one period with `sent`, which holds all that it should. */
static void inspect_period(Inspection *in, TensorId stored, TensorId shown, const char *seen,
                           const char *sent, size_t start) {
    const Buffer *buffer = &in->buffers->of[stored];
    const CaseData *data = in->buffers->data;
    size_t bytes = MIN(buffer->period, buffer->bytes - start);
    if (parallel_same(data->settings.threads, seen, sent, bytes))
        return;
    size_t at = 0;
    while (at < bytes && seen[at] == sent[at])
        at++;
    int64_t offset = (int64_t)((start + at) / DTYPES[buffer->dtype].size);
    int64_t index = strided_index(&buffer->layout, offset);
    Failure *failure = report(in, index < 0 ? SAW_GAP_WRITTEN : SAW_INPUT_MODIFIED, shown);
    if (failure && index < 0)
        SET_TEXT(failure->message, "%s was written in the gap after row %s", TENSOR_NAMES[shown],
                 count_text(row_before(&buffer->layout, data->c.axis, offset)).text);
    else if (failure)
        SET_TEXT(failure->message, "%s is an input, but was changed at %s", TENSOR_NAMES[shown],
                 position_text(&data->c, shown, index).text);
}

/* Gathers an output's period into `values`, and checks the gaps between its rows. */
static void read_period(Inspection *in, TensorId stored, TensorId tensor, const char *seen,
                        size_t start, const Values *values) {
    const Buffer *buffer = &in->buffers->of[stored];
    size_t size = DTYPES[values->dtype].size;
    char *sent = buffer->image + buffer->before;
    strided_gather(&buffer->block, size, seen, values->data);
    if (buffer->has_gaps) {
        strided_scatter(&buffer->block, size, values->data, sent);
        inspect_period(in, stored, tensor, seen, sent, start);
    }
}

/* Takes in a later period of an output that differs from the first. */
static bool widen(Inspection *in, TensorId stored, TensorId tensor, const char *seen,
                  size_t start) {
    const Buffer *buffer = &in->buffers->of[stored];
    Pool pool = {0};
    Values other = in->outputs->values.of[tensor];
    other.data = pool_take(&pool, 1, values_bytes(&other));
    char *whole = pool_take(&pool, 1, buffer->period); /* the last period may be cut short */
    bool more = !pool.exhausted;
    if (more) {
        memcpy(whole, buffer->seen + buffer->before, buffer->period);
        memcpy(whole, seen, MIN(buffer->period, buffer->bytes - start));
        read_period(in, stored, tensor, whole, start, &other);
        more = outputs_widen(in->outputs, in->buffers->data, tensor, &other,
                             (int64_t)(start / buffer->period));
    }
    in->buffers->data->pool.exhausted |= pool.exhausted;
    pool_free(&pool);
    return more;
}

static void inspect_later_periods(Inspection *in, TensorId stored, TensorId written) {
    Buffers *b = in->buffers;
    const Buffer *buffer = &b->of[stored];
    const char *first = buffer->seen + buffer->before;
    size_t step = b->window_size / buffer->period * buffer->period;
    for (size_t start = buffer->period; start < buffer->bytes; start += step) {
        size_t bytes = MIN(step, buffer->bytes - start);
        const char *seen =
            b->device->download(b->device, b->window, (char *)buffer->layout.data + start, bytes);
        b->device->settle(b->device);
        for (size_t at = 0; at < bytes; at += buffer->period) {
            if (written == NO_TENSOR)
                inspect_period(in, stored, stored, seen + at, first, start + at);
            else if (memcmp(seen + at, first, MIN(buffer->period, bytes - at)) != 0 &&
                     !widen(in, stored, written, seen + at, start + at))
                return;
        }
    }
}

static const char *fetch(const Buffers *b, const Buffer *buffer, char *to) {
    const char *seen = b->device->download(b->device, to, buffer->layout.data, buffer->bytes);
    b->device->settle(b->device);
    return seen;
}

static void inspect_cached_input(Inspection *in, TensorId tensor) {
    Buffers *b = in->buffers;
    const Buffer *buffer = &b->of[tensor];
    if (device_copy_confirms(&b->copies[tensor], b->device, buffer->layout.data, buffer->direct,
                             buffer->bytes))
        return;
    buffers_fetch(b);
    Pool pool = {0};
    char *room = pool_take(&pool, 1, buffer->bytes);
    if (room)
        inspect_period(in, tensor, tensor, fetch(b, buffer, room), buffer->direct, 0);
    b->data->pool.exhausted |= pool.exhausted;
    pool_free(&pool);
}

static void take_cached_output(Inspection *in, TensorId stored, TensorId tensor) {
    Buffers *b = in->buffers;
    const Buffer *buffer = &b->of[stored];
    DeviceCopy *copy = &b->copies[tensor];
    const char *start = buffer->layout.data;
    const char *twin = in->outputs->twin ? in->outputs->twin->of[tensor].data : NULL;
    char *room = in->outputs->room.of[tensor].data;
    if (!twin && buffers_are_unfetched(b) && (TENSOR(tensor) & X_SHAPED_TENSORS)) {
        device_copy_keep(copy, b->device, start, room, buffer->bytes);
        device_copy_stand_in(copy, room, buffer->bytes);
        return;
    }
    bool same = device_copy_confirms(copy, b->device, start, twin, buffer->bytes);
    if (!same)
        buffers_fetch(b);
    outputs_take(in->outputs, tensor, same ? twin : fetch(b, buffer, room),
                 b->data->settings.threads);
    if (!twin)
        device_copy_keep(copy, b->device, start, room, buffer->bytes);
}

bool buffers_inspect(Buffers *b, Outputs *outputs, Failure *damage) {
    Inspection in = {b, outputs, damage, true};
    outputs->spread = 0;
    FOR_EACH_TENSOR (stored, b->stored) {
        const Buffer *buffer = &b->of[stored];
        const char *seen = buffer->seen + buffer->before;
        TensorId written = buffers_written(b, stored);
        inspect_borders(&in, stored, written == NO_TENSOR ? stored : written);
        if (buffer->cached && written == NO_TENSOR)
            inspect_cached_input(&in, stored);
        else if (buffer->cached)
            take_cached_output(&in, stored, written);
        else if (written == NO_TENSOR)
            inspect_period(&in, stored, stored, seen,
                           buffer->bare ? buffer->direct : buffer->image + buffer->before, 0);
        else if (buffer->bare)
            outputs_take(outputs, written, seen, b->data->settings.threads);
        else
            read_period(&in, stored, written, seen, 0, &outputs->values.of[written]);
        if (buffer->period < buffer->bytes)
            inspect_later_periods(&in, stored, written);
        b->of[stored].is_intact = in.clean && written == NO_TENSOR && !b->data->pool.exhausted;
    }
    return in.clean;
}
