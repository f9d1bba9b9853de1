/* Reads what a call left in its buffers. */
#include "core/strided.h"
#include "run/buffers.h"
#include "run/describe.h"

typedef struct {
    Buffers *buffers;
    Outputs *outputs;
    Failure *damage;
    bool clean;
} Inspection;

size_t first_change(const char *a, const char *b, size_t bytes) {
    /* An empty border lies on a guard page, where even comparing nothing is slow. */
    if (!bytes || memcmp(a, b, bytes) == 0)
        return bytes;
    size_t at = 0;
    while (at < bytes && a[at] == b[at])
        at++;
    return at;
}

/* Returns the message to fill in, or NULL if there is one already. */
static Failure *report(Inspection *in, Symptom symptom, Role role) {
    if (!in->clean)
        return NULL;
    in->clean = false;
    *in->damage = (Failure){.check = CHECK_MEMORY, .symptom = symptom, .role = role};
    return in->damage;
}

static size_t element_size(const Problem *p, Role role) {
    return DTYPES[role_dtype(&p->c, p->conventions, role)].size;
}

static void inspect_borders(Inspection *in, Role stored, Role shown) {
    const Buffer *buffer = &in->buffers->of[stored];
    size_t size = element_size(in->buffers->problem, stored);
    const char *after = buffer->image + buffer->before + image_body(buffer);
    size_t past = first_change(buffer->seen_after, after, buffer->after);
    size_t ahead = first_change(buffer->seen, buffer->image, buffer->before);
    if (past == buffer->after && ahead == buffer->before)
        return;
    Failure *failure = report(in, SAW_OVERRUN, shown);
    int64_t offset = past < buffer->after ? (int64_t)(buffer->bytes + past)
                                          : (int64_t)ahead - (int64_t)buffer->before;
    if (failure)
        SET_TEXT(failure->message, "%s was written %s", ROLE_NAMES[shown],
                 describe_outside(offset, buffer->bytes, size).text);
}

/* Compares one period with `sent`, which holds all that it should. */
static void inspect_period(Inspection *in, Role stored, Role shown, const char *seen,
                           const char *sent, size_t start) {
    const Buffer *buffer = &in->buffers->of[stored];
    const Problem *p = in->buffers->problem;
    size_t bytes = MIN(buffer->period, buffer->bytes - start);
    if (parallel_same(p->settings.threads, seen, sent, bytes))
        return;
    size_t at = first_change(seen, sent, bytes);
    int64_t offset = (int64_t)((start + at) / element_size(p, stored));
    int64_t index = strided_index(&buffer->tensor, offset);
    Failure *failure = report(in, index < 0 ? SAW_GAP_WRITTEN : SAW_INPUT_MODIFIED, shown);
    if (failure && index < 0)
        SET_TEXT(failure->message, "%s was written in the gap after row %s", ROLE_NAMES[shown],
                 word_count(offset / (p->view.D + p->c.pad[stored])).text);
    else if (failure)
        SET_TEXT(failure->message, "%s is an input, but was changed at %s", ROLE_NAMES[shown],
                 position_text(&p->c, shown, index).text);
}

/* Gathers an output's period into `values`, and checks the gaps between its rows. */
static void read_period(Inspection *in, Role stored, Role role, const char *seen, size_t start,
                        const Values *values) {
    const Buffer *buffer = &in->buffers->of[stored];
    size_t size = DTYPES[values->dtype].size;
    char *sent = buffer->image + buffer->before;
    strided_gather(&buffer->block, size, seen, values->data);
    if (in->buffers->problem->c.pad[stored]) {
        strided_scatter(&buffer->block, size, values->data, sent);
        inspect_period(in, stored, role, seen, sent, start);
    }
}

/* Takes in a later period of an output that differs from the first. */
static bool widen(Inspection *in, Role stored, Role role, const char *seen, size_t start) {
    const Buffer *buffer = &in->buffers->of[stored];
    Pool pool = {0};
    Values other = in->outputs->values.of[role];
    other.data = pool_take(&pool, 1, values_bytes(&other));
    char *whole = pool_take(&pool, 1, buffer->period); /* the last period may be cut short */
    bool more = !pool.exhausted;
    if (more) {
        memcpy(whole, buffer->seen + buffer->before, buffer->period);
        memcpy(whole, seen, MIN(buffer->period, buffer->bytes - start));
        read_period(in, stored, role, whole, start, &other);
        more = outputs_widen(in->outputs, in->buffers->problem, role, &other,
                             (int64_t)(start / buffer->period));
    }
    in->buffers->problem->pool.exhausted |= pool.exhausted;
    pool_free(&pool);
    return more;
}

static void inspect_later_periods(Inspection *in, Role stored, Role written) {
    Buffers *b = in->buffers;
    const Buffer *buffer = &b->of[stored];
    const char *first = buffer->seen + buffer->before;
    size_t step = b->window_size / buffer->period * buffer->period;
    for (size_t start = buffer->period; start < buffer->bytes; start += step) {
        size_t bytes = MIN(step, buffer->bytes - start);
        const char *seen =
            b->device->download(b->device, b->window, (char *)buffer->tensor.data + start, bytes);
        b->device->settle(b->device);
        for (size_t at = 0; at < bytes; at += buffer->period) {
            if (written == NO_ROLE)
                inspect_period(in, stored, stored, seen + at, first, start + at);
            else if (memcmp(seen + at, first, MIN(buffer->period, bytes - at)) != 0 &&
                     !widen(in, stored, written, seen + at, start + at))
                return;
        }
    }
}

static const char *fetch(const Buffers *b, const Buffer *buffer, char *to) {
    const char *seen = b->device->download(b->device, to, buffer->tensor.data, buffer->bytes);
    b->device->settle(b->device);
    return seen;
}

static void inspect_mirrored_input(Inspection *in, Role role) {
    Buffers *b = in->buffers;
    const Buffer *buffer = &b->of[role];
    if (mirror_confirms(&b->mirrors[role], b->device, buffer->tensor.data, buffer->direct,
                        buffer->bytes))
        return;
    Pool pool = {0};
    char *room = pool_take(&pool, 1, buffer->bytes);
    if (room)
        inspect_period(in, role, role, fetch(b, buffer, room), buffer->direct, 0);
    b->problem->pool.exhausted |= pool.exhausted;
    pool_free(&pool);
}

static void take_mirrored_output(Inspection *in, Role stored, Role role) {
    Buffers *b = in->buffers;
    const Buffer *buffer = &b->of[stored];
    Mirror *mirror = &b->mirrors[role];
    const char *data = buffer->tensor.data;
    const char *twin = in->outputs->twin ? in->outputs->twin->of[role].data : NULL;
    char *room = in->outputs->room.of[role].data;
    bool same = mirror_confirms(mirror, b->device, data, twin, buffer->bytes);
    outputs_take(in->outputs, role, same ? twin : fetch(b, buffer, room),
                 b->problem->settings.threads);
    if (!twin)
        mirror_keep(mirror, b->device, data, room, buffer->bytes);
}

bool buffers_inspect(Buffers *b, Outputs *outputs, Failure *damage) {
    Inspection in = {b, outputs, damage, true};
    outputs->spread = 0;
    FOR_EACH_ROLE (stored, b->stored) {
        const Buffer *buffer = &b->of[stored];
        const char *seen = buffer->seen + buffer->before;
        Role written = buffers_written(b, stored);
        inspect_borders(&in, stored, written == NO_ROLE ? stored : written);
        if (buffer->mirrored && written == NO_ROLE)
            inspect_mirrored_input(&in, stored);
        else if (buffer->mirrored)
            take_mirrored_output(&in, stored, written);
        else if (written == NO_ROLE)
            inspect_period(&in, stored, stored, seen,
                           buffer->bare ? buffer->direct : buffer->image + buffer->before, 0);
        else if (buffer->bare)
            outputs_take(outputs, written, seen, b->problem->settings.threads);
        else
            read_period(&in, stored, written, seen, 0, &outputs->values.of[written]);
        if (buffer->period < buffer->bytes)
            inspect_later_periods(&in, stored, written);
    }
    return in.clean;
}
