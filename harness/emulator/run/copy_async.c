#include "emulator/run/copy_async.h"

#include <string.h>

#include "emulator/run/locate.h"
#include "emulator/run/registers.h"
#include "emulator/run/report.h"

enum { LONGEST_COPY = 16 };

/* A copy may take fewer bytes than it fills, and needs only those to be there. */
static void read_sources(Accesses *a, LaneSet lanes, size_t size, char bytes[LANES][LONGEST_COPY]) {
    uint64_t wanted[LANES];
    Target target;
    read_operand(a->warp, a->in->sources[a->in->source_count - 1], wanted);
    read_addresses(a, a->in->addresses[1], false);
    a->lanes = 0;
    FOR_EACH_LANE(lane, lanes) {
        const char *part = NULL;
        if (wanted[lane] < size)
            part = readable_bytes(a->launch, a->warp, (int)lane, a->addresses[lane], wanted[lane]);
        if (part)
            memcpy(bytes[lane], part, wanted[lane]);
        else if (wanted[lane])
            a->lanes |= 1U << lane;
    }
    while (next_target(a, &target)) {
        FOR_EACH_LANE(lane, target.lanes)
        memcpy(bytes[lane], target.data + target.offsets[lane], size);
        check_target(a, &target, 0);
    }
}

static void add_pending(Launch *launch, Warp *warp, const PendingCopy *copy) {
    PendingCopy *grown =
        array_grow(warp->copies, warp->copy_count, &warp->copy_capacity, sizeof *grown);
    if (!grown) {
        refuse(launch, "the emulator ran out of memory");
        return;
    }
    warp->copies = grown;
    grown[warp->copy_count++] = *copy;
}

void start_copies(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    uint64_t sizes[LANES];
    read_operand(warp, in->sources[0], sizes);
    size_t size = sizes[__builtin_ctz(lanes)];
    if (size != 4 && size != 8 && size != LONGEST_COPY) {
        refuse(launch, "the emulator lacks cp.async of %zu bytes", size);
        return;
    }
    char bytes[LANES][LONGEST_COPY] = {{0}};
    Accesses a = {launch, warp, in, .size = size};
    Target target;
    read_sources(&a, lanes, size, bytes);
    read_addresses(&a, in->addresses[0], true);
    a.lanes = lanes;
    a.writes = true;
    bool is_prompt = has_bit(launch->options.defined, UNFINISHED_COPY);
    note_undefined(launch, UNFINISHED_COPY, in);
    while (next_target(&a, &target)) {
        FOR_EACH_LANE(lane, target.lanes) {
            PendingCopy copy = {a.addresses[lane], warp->committed_groups[lane],
                                number_of(launch, in), (uint8_t)lane, .size = (uint8_t)size};
            memcpy(copy.bytes, bytes[lane], size);
            add_pending(launch, warp, &copy);
            if (!is_prompt)
                memset(bytes[lane], 0xff, size);
            memcpy(target.data + target.offsets[lane], bytes[lane], size);
        }
        check_target(&a, &target, target.lanes);
    }
}

void commit_copies(Warp *warp, LaneSet lanes) {
    FOR_EACH_LANE(lane, lanes)
    warp->committed_groups[lane]++;
}

/* The write is noted again, since only what follows the wait may read it. */
static void complete(Launch *launch, Warp *warp, const PendingCopy *copy) {
    Allocation *shared = &launch->shared[(copy->address - SHARED_WINDOW) / SHARED_SLOT_BYTES];
    Accesses a; /* of which no address is needed */
    Target target;
    a.launch = launch;
    a.warp = warp;
    a.in = &launch->program->code[copy->instruction];
    a.size = copy->size;
    a.writes = true;
    target.lanes = 1U << copy->lane;
    target.allocation = shared;
    target.offsets[copy->lane] = copy->address - shared->start;
    memcpy(shared->data + target.offsets[copy->lane], copy->bytes, copy->size);
    check_target(&a, &target, target.lanes);
}

void wait_for_copies(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    uint64_t may_stay[LANES]; /* of the latest groups */
    read_operand(warp, in->sources[0], may_stay);
    if (!in->source_count) /* wait_all */
        commit_copies(warp, lanes);
    int64_t kept = 0;
    for (int64_t i = 0; i < warp->copy_count; i++) {
        const PendingCopy *copy = &warp->copies[i];
        if (has_bit(lanes, copy->lane) &&
            copy->group + may_stay[copy->lane] < warp->committed_groups[copy->lane])
            complete(launch, warp, copy);
        else
            warp->copies[kept++] = *copy;
    }
    warp->copy_count = kept;
}
