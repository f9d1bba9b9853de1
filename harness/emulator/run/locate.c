#include "emulator/run/locate.h"

#include "base/simd.h"
#include "emulator/instructions/vectorized.h"
#include "emulator/run/registers.h"
#include "emulator/run/report.h"

VECTORIZED void read_addresses(Accesses *a, Address address, bool is_shared) {
    uint64_t kept = is_shared ? UINT32_MAX : UINT64_MAX;
    uint64_t window = is_shared ? SHARED_WINDOW : 0;
    read_operand(a->warp, address.base, a->addresses);
    for (int i = 0; i < LANES; i++)
        a->addresses[i] = ((a->addresses[i] + address.offset) & kept) | window;
}

static Allocation *allocation_at(Launch *launch, int instruction, uint64_t address, size_t size) {
    Allocation **recent = &launch->recent[instruction % COUNT_OF(launch->recent)];
    if (*recent && allocation_holds(*recent, address, size))
        return *recent;
    Allocation *found = NULL;
    uint64_t slot = (address - SHARED_WINDOW) / SHARED_SLOT_BYTES;
    if (slot < (uint64_t)launch->program->shared_slots)
        found = &launch->shared[slot];
    else if (window_of(address) == PARAMETER_WINDOW)
        found = &launch->parameters;
    else
        found = space_find(launch->space, address, size);
    if (!found || !allocation_holds(found, address, size))
        return NULL;
    launch->touched_given |= found->is_given;
    return *recent = found;
}

static Allocation local_memory(const Launch *launch, const Warp *warp) {
    return (Allocation){LOCAL_WINDOW, (size_t)launch->program->local_bytes, .data = warp->local};
}

VECTORIZED static void gather_lanes(const Accesses *a, const Allocation *allocation, int first,
                                    Target *target) {
    uint64_t start = allocation->start;
    uint64_t last = allocation->bytes - a->size;
    uint64_t leader = a->addresses[first];
    uint64_t misaligned = a->size - 1;
    uint64_t inside = 0;
    uint64_t different = 0;
#pragma omp simd reduction(| : inside, different)
    for (int i = 0; i < LANES; i++) {
        uint64_t address = a->addresses[i];
        target->offsets[i] = address - start;
        inside |= LANE_BITS[i] & -(uint64_t)((address - start <= last) & !(address & misaligned));
        different |= LANE_BITS[i] & -(uint64_t)(address != leader);
    }
    target->lanes = a->lanes & (LaneSet)inside;
    target->is_uniform = !(target->lanes & different);
    target->data = allocation->data;
}

static bool locate_local(const Accesses *a, int first, Target *target) {
    Allocation local = local_memory(a->launch, a->warp);
    if (!allocation_holds(&local, a->addresses[first], a->size))
        return false;
    gather_lanes(a, &local, first, target);
    for (uint64_t i = 0; i < LANES; i++)
        target->offsets[i] += i * local.bytes;
    target->is_uniform = false;
    return true;
}

static bool locate(const Accesses *a, int first, Target *target) {
    uint64_t address = a->addresses[first];
    target->allocation = NULL;
    if (address & (a->size - 1))
        return false;
    if (window_of(address) == LOCAL_WINDOW)
        return locate_local(a, first, target);
    target->allocation = allocation_at(a->launch, number_of(a->launch, a->in), address, a->size);
    if (target->allocation)
        gather_lanes(a, target->allocation, first, target);
    return target->allocation;
}

bool next_target(Accesses *a, Target *target) {
    while (a->lanes && !a->launch->findings->has_stopped) {
        int first = __builtin_ctz(a->lanes);
        if (locate(a, first, target)) {
            a->lanes &= ~target->lanes;
            return true;
        }
        report_bad_access(a->launch, a->in, a->warp->number * LANES + first, a->addresses[first],
                          a->size, a->writes);
        a->lanes &= a->lanes - 1;
    }
    return false;
}

/* The first and the last stand for all the lanes that read one word. */
static LaneSet outermost(LaneSet lanes) {
    return (lanes & -lanes) | 1U << (LANES - 1 - __builtin_clz(lanes));
}

void check_target(const Accesses *a, const Target *target, LaneSet changed) {
    Launch *launch = a->launch;
    Allocation *allocation = target->allocation;
    if (!allocation || allocation->is_read_only || launch->findings->kind)
        return;
    if (!shadow_prepare(&launch->shadow, allocation, a->size)) {
        refuse(launch, "the emulator ran out of memory");
        return;
    }
    WarpAccess access = {allocation,
                         .is_shared = window_of(allocation->start) == SHARED_WINDOW,
                         .offsets = target->offsets,
                         .size = a->size,
                         .lanes = target->lanes,
                         .changed = changed,
                         .warp = a->warp->number,
                         .instruction = number_of(launch, a->in),
                         .strength = a->in->strength};
    if (!a->writes && target->is_uniform)
        access.lanes = outermost(access.lanes);
    bool may_read_unwritten = access.is_shared && (!a->writes || a->in->action == DO_ATOMIC);
    if (may_read_unwritten && !*launch->findings->undefined[UNWRITTEN_SHARED].text &&
        !is_written_in_block(&launch->order, &access))
        note_undefined(launch, UNWRITTEN_SHARED, a->in);
    Race race;
    bool races = a->writes ? race_in_write(&launch->order, &access, &race)
                           : race_in_read(&launch->order, &access, &race);
    if (races && !launch->order.is_exhausted)
        report_race(launch, allocation, &race);
}

const char *readable_bytes(Launch *launch, const Warp *warp, int lane, uint64_t address,
                           size_t size) {
    Allocation local = local_memory(launch, warp);
    local.data += (size_t)lane * local.bytes;
    const Allocation *found =
        allocation_holds(&local, address, size) ? &local : allocation_at(launch, 0, address, size);
    return found ? found->data + (address - found->start) : NULL;
}
