#include "run/outputs.h"

enum { CHUNK = 512 };

bool outputs_open(Outputs *outputs, Problem *p, Roles roles) {
    *outputs = (Outputs){.roles = roles};
    bool opened = problem_tensors(p, roles, &outputs->room);
    outputs->values = outputs->room;
    return opened;
}

void outputs_take(Outputs *outputs, Role role, const void *seen, int threads) {
    Values *values = &outputs->values.of[role];
    const Values *twin = outputs->twin ? &outputs->twin->of[role] : NULL;
    bool same = twin && (seen == twin->data ||
                         parallel_same(threads, seen, twin->data, values_bytes(twin)));
    *values = same ? *twin : outputs->room.of[role];
    if (!same && seen != values->data)
        parallel_copy(threads, values->data, seen, values_bytes(values));
}

static bool start_spread(Outputs *outputs, Problem *p, Role role) {
    const Values *values = &outputs->values.of[role];
    Values *greatest = &outputs->greatest.of[role];
    if (!greatest->data) {
        *greatest = *values;
        greatest->data = pool_take(&p->pool, 1, values_bytes(values));
        for (int end = 0; end < 2; end++)
            outputs->period_of[end][role] = pool_take(&p->pool, values->count, sizeof(int64_t));
    }
    if (p->pool.exhausted)
        return false;
    memcpy(greatest->data, values->data, values_bytes(values));
    for (int end = 0; end < 2; end++)
        memset(outputs->period_of[end][role], 0, (size_t)values->count * sizeof(int64_t));
    outputs->spread |= ROLE(role);
    return true;
}

bool outputs_widen(Outputs *outputs, Problem *p, Role role, const Values *other, int64_t period) {
    if (!(outputs->spread & ROLE(role)) && !start_spread(outputs, p, role))
        return false;
    bool any_nan = false;
    for (int64_t first = 0; first < other->count; first += CHUNK) {
        Slice slice = slice_run(first, MIN(CHUNK, other->count - first));
        double fresh[CHUNK];
        double known[CHUNK];
        values_load(other, slice, fresh);
        for (int end = 0; end < 2; end++) {
            const Values *kept = end ? &outputs->greatest.of[role] : &outputs->values.of[role];
            bool changed = false;
            values_load(kept, slice, known);
            for (int64_t i = 0; i < slice.length; i++) {
                if (isnan(known[i]) || (end ? fresh[i] <= known[i] : fresh[i] >= known[i]))
                    continue;
                known[i] = fresh[i];
                outputs->period_of[end][role][first + i] = period;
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

bool outputs_identical(const Outputs *a, const Outputs *b, Role role) {
    if ((a->spread ^ b->spread) & ROLE(role))
        return false;
    return same_values(&a->values.of[role], &b->values.of[role]) &&
           (!(a->spread & ROLE(role)) || same_values(&a->greatest.of[role], &b->greatest.of[role]));
}

int64_t outputs_count_nans(const Outputs *outputs) {
    int64_t nans = 0;
    FOR_EACH_ROLE (role, outputs->roles) {
        const Values *values = &outputs->values.of[role];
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

bool outputs_judge(const Outputs *outputs, Oracle *o, Direction direction,
                   Comparisons *comparisons) {
    if (!judge(o, direction, &outputs->values, comparisons))
        return false;
    if (!outputs->spread)
        return true;
    Tensors greatest = outputs->values;
    Comparisons upper;
    FOR_EACH_ROLE (role, outputs->spread)
        greatest.of[role] = outputs->greatest.of[role];
    if (!judge(o, direction, &greatest, &upper))
        return false;
    FOR_EACH_ROLE (role, outputs->spread) {
        Comparison *worst = &comparisons->of[role];
        int end = upper.of[role].score > worst->score;
        if (end)
            *worst = upper.of[role];
        worst->index += outputs->period_of[end][role][worst->index] * greatest.of[role].count;
    }
    return true;
}
