#include "emulator/run/access_memory.h"

#include <string.h>

#include "emulator/instructions/memory_and_control.h"
#include "emulator/run/locate.h"
#include "emulator/run/registers.h"

static size_t element_size(const Instruction *in) {
    return (size_t)TYPES[in->spelling.type].bits / 8;
}

static void begin(Accesses *a, Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    int elements = in->action == DO_LOAD ? in->result_count : in->source_count;
    a->launch = launch;
    a->warp = warp;
    a->in = in;
    a->lanes = lanes;
    a->size = element_size(in) * (size_t)(in->action == DO_ATOMIC ? 1 : elements);
    a->writes = in->action != DO_LOAD;
    read_addresses(a, in->addresses[0], in->spelling.modifiers & IN_SHARED);
}

/* The host is little-endian, as the GPU is. */
static inline uint64_t value_at(const char *data, size_t size) {
    uint64_t value = 0;
    switch (size) {
    case 1:
        return (uint8_t)*data;
    case 2:
        memcpy(&value, data, 2);
        return value;
    case 4:
        memcpy(&value, data, 4);
        return value;
    default:
        memcpy(&value, data, 8);
        return value;
    }
}

/* Returns whether that changed the memory. */
static inline bool put_value(char *data, size_t size, uint64_t value) {
    bool changes = value_at(data, size) != (value & low_bits(8 * (int)size));
    switch (size) {
    case 1:
        *data = (char)value;
        break;
    case 2:
        memcpy(data, &value, 2);
        break;
    case 4:
        memcpy(data, &value, 4);
        break;
    default:
        memcpy(data, &value, 8);
    }
    return changes;
}

void fence(Launch *launch, const Warp *warp, const Instruction *in, LaneSet lanes) {
    EventKind kind = in->spelling.modifiers & BLOCK_SCOPE ? BLOCK_FENCE : DEVICE_FENCE;
    order_note(&launch->order,
               (Event){.kind = kind, .warp = (uint8_t)warp->number, .lanes = lanes});
}

/* Any whole number that is written or read as volatile or atomic may be a flag. */
static void note_flags(const Accesses *a, const Target *target) {
    const Instruction *in = a->in;
    bool writes = a->writes && in->strength != PLAIN_ACCESS;
    if ((!writes && !in->is_poll) || type_is_floating(in->spelling.type) || !target->allocation ||
        a->launch->findings->kind)
        return;
    Event event = {.kind = FLAG_ACCESS,
                   .warp = (uint8_t)a->warp->number,
                   .reads = in->is_poll,
                   .writes = writes,
                   .may_be_data = is_retried_or_tested_atomic(in->family)};
    for (LaneSet left = target->lanes; left; left &= ~event.lanes) {
        event.about = a->addresses[__builtin_ctz(left)];
        event.lanes = target->is_uniform ? left : left & -left;
        order_note(&a->launch->order, event);
    }
}

/* A block that only reads one word over and over is waiting for something. */
static void note_progress(const Accesses *a, const Target *target, LaneSet changed) {
    uint64_t address = a->addresses[__builtin_ctz(target->lanes)];
    Warp *warp = a->warp;
    bool is_idle = a->in->is_poll && !changed && address == warp->polled_address;
    if (target->allocation && target->allocation != &a->launch->parameters)
        a->launch->idle_polls = is_idle ? a->launch->idle_polls + 1 : 0;
    if (a->in->is_poll) {
        warp->polled_address = address;
        warp->has_polled = true;
    }
}

static void finish(const Accesses *a, const Target *target, LaneSet changed) {
    check_target(a, target, changed);
    note_flags(a, target);
    note_progress(a, target, changed);
}

static inline void gather(const Target *target, size_t at, size_t size, uint64_t values[LANES]) {
    if (target->lanes == ALL_LANES) {
        for (int lane = 0; lane < LANES; lane++)
            values[lane] = value_at(target->data + at + target->offsets[lane], size);
        return;
    }
    memset(values, 0, LANES * sizeof *values);
    FOR_EACH_LANE(lane, target->lanes)
    values[lane] = value_at(target->data + at + target->offsets[lane], size);
}

static void load_element(const Accesses *a, const Target *target, int element) {
    Type type = a->in->spelling.type;
    size_t size = element_size(a->in);
    size_t at = (size_t)element * size;
    Operand result = a->in->results[element];
    if (target->is_uniform) {
        const char *data = target->data + target->offsets[__builtin_ctz(target->lanes)] + at;
        write_uniform(a->warp, result, extended(type, value_at(data, size)), target->lanes);
        return;
    }
    uint64_t values[LANES];
    if (size == sizeof(float)) /* the usual size gets a loop of its own */
        gather(target, at, sizeof(float), values);
    else
        gather(target, at, size, values);
    for (int lane = 0; TYPES[type].is_signed && lane < LANES; lane++)
        values[lane] = extended(type, values[lane]);
    write_operand(a->warp, result, values, target->lanes);
}

void load(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    Accesses a;
    Target target;
    begin(&a, launch, warp, in, lanes);
    while (next_target(&a, &target)) {
        for (int element = 0; element < in->result_count; element++)
            load_element(&a, &target, element);
        finish(&a, &target, 0);
        lanes &= ~target.lanes;
    }
    for (int element = 0; lanes && element < in->result_count; element++) /* out of bounds */
        write_uniform(warp, in->results[element], UINT64_MAX, lanes);
}

void store(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    Accesses a;
    Target target;
    uint64_t values[LANES];
    size_t size = element_size(in);
    if (in->spelling.modifiers & RELEASES)
        fence(launch, warp, in, lanes);
    begin(&a, launch, warp, in, lanes);
    while (next_target(&a, &target)) {
        LaneSet changed = 0;
        for (int element = 0; element < in->source_count; element++) {
            char *data = target.data + (size_t)element * size;
            read_operand(warp, in->sources[element], values);
            FOR_EACH_LANE(lane, target.lanes)
            changed |= (LaneSet)put_value(data + target.offsets[lane], size, values[lane]) << lane;
        }
        finish(&a, &target, changed);
    }
}

void update_atomically(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    Accesses a;
    Target target;
    uint64_t given[2][LANES];
    uint64_t old[LANES] = {0};
    if (in->spelling.modifiers & RELEASES)
        fence(launch, warp, in, lanes);
    for (int i = 0; i < COUNT_OF(given); i++)
        read_operand(warp, in->sources[i], given[i]);
    begin(&a, launch, warp, in, lanes);
    while (next_target(&a, &target)) {
        Spelling spelling = in->spelling;
        LaneSet changed = 0;
        if (spelling.type == TYPE_F32 &&
            window_of(a.addresses[__builtin_ctz(target.lanes)]) != SHARED_WINDOW)
            spelling.modifiers |= FLUSHES;
        FOR_EACH_LANE(lane, target.lanes) {
            char *data = target.data + target.offsets[lane];
            old[lane] = value_at(data, a.size);
            const uint64_t values[MOST_SOURCES] = {old[lane], given[0][lane], given[1][lane]};
            changed |= (LaneSet)put_value(data, a.size, in->family->for_lane(&spelling, values))
                       << lane;
        }
        finish(&a, &target, changed);
    }
    write_operand(warp, in->results[0], old, lanes);
}
