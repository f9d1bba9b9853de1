#include "emulator/run/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "emulator/ptx/places.h"

/* As threadIdx and blockIdx have it; one number where there is one axis. */
static Text position_text(const unsigned size[3], int64_t number) {
    if (size[1] == 1 && size[2] == 1)
        return short_text("%lld", (long long)number);
    Text text =
        short_text("(%u,%u", (unsigned)(number % size[0]), (unsigned)(number / size[0] % size[1]));
    if (size[2] > 1)
        APPEND(text.text, ",%u", (unsigned)(number / size[0] / size[1]));
    APPEND(text.text, ")");
    return text;
}

static Text thread_in_block(const Launch *launch, int thread, int64_t turn) {
    int64_t block = launch->is_reversed ? launch->block_count - 1 - turn : turn;
    return short_text("thread %s of block %s", position_text(launch->block, thread).text,
                      position_text(launch->grid, block).text);
}

static Text thread_text(const Launch *launch, int thread) {
    return thread_in_block(launch, thread, launch->blocks_begun - 1);
}

static Text line_of(const Launch *launch, const Instruction *in) {
    return place_text(launch->program, in->place);
}

void refuse(Launch *launch, const char *format, ...) {
    Findings *findings = launch->findings;
    va_list arguments;
    va_start(arguments, format);
    if (!findings->has_stopped) // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): see above
        vsnprintf(findings->refusal.text, sizeof findings->refusal.text, format, arguments);
    va_end(arguments);
    findings->has_stopped = true;
}

void report_at(Launch *launch, FindingKind kind, const Instruction *in, int thread,
               const char *what) {
    Findings *findings = launch->findings;
    if (findings_begin(findings, kind, 0))
        SET_TEXT(findings->message, "%s, at %s (%s)", what, line_of(launch, in).text,
                 thread_text(launch, thread).text);
}

void stop_at(Launch *launch, FindingKind kind, const Instruction *in, int thread,
             const char *what) {
    launch->findings->has_stopped = true;
    report_at(launch, kind, in, thread, what);
}

static LongText access_text(const Launch *launch, AccessRecord access) {
    const Instruction *in = &launch->program->code[access.instruction];
    const char *verb = in->action == DO_LOAD ? "reads" : "writes";
    if (in->action == DO_ATOMIC)
        verb = "updates";
    int64_t turn = order_block_at(&launch->order, access.time);
    return long_text("%s %s it at %s", thread_in_block(launch, access.thread, turn).text, verb,
                     line_of(launch, in).text);
}

void report_race(Launch *launch, const Allocation *allocation, const Race *race) {
    const Program *p = launch->program;
    Findings *findings = launch->findings;
    uint64_t site = place_hash(p, p->code[race->earlier.instruction].place) +
                    place_hash(p, p->code[race->later.instruction].place);
    if (!findings_begin(findings, race->lacks_only_a_fence ? FOUND_MISSING_FENCE : FOUND_RACE,
                        site))
        return;
    SET_TEXT(findings->message, "%s on %s %s of %s: %s, and %s, %s",
             race->lacks_only_a_fence ? "a missing fence" : "a race",
             allocation->element_size > 1 ? "element" : "byte",
             count_text((int64_t)(race->offset / allocation->element_size)).text, allocation->name,
             access_text(launch, race->earlier).text, access_text(launch, race->later).text,
             race->lacks_only_a_fence ? "after a flag that was set with no fence before it"
                                      : "with nothing to order the two");
}

static const Allocation *meant_allocation(const Launch *launch, uint64_t address) {
    if (window_of(address) == PARAMETER_WINDOW)
        return &launch->parameters;
    if (window_of(address) != SHARED_WINDOW)
        return space_nearest(launch->space, address);
    uint64_t slot = (address - SHARED_WINDOW) / SHARED_SLOT_BYTES;
    return slot && slot < (uint64_t)launch->program->shared_slots ? &launch->shared[slot] : NULL;
}

static const char *stray_target(uint64_t address) {
    enum { NEAR_NULL = 1 << 24 }; /* a null pointer plus an index */
    if (address < NEAR_NULL)
        return "through a null pointer";
    if (window_of(address) == SHARED_WINDOW)
        return "far outside shared memory";
    return window_of(address) ? "far from any tensor" : "through a pointer that is not the GPU's";
}

void report_bad_access(Launch *launch, const Instruction *in, int thread, uint64_t address,
                       size_t size, bool writes) {
    Findings *findings = launch->findings;
    const Allocation *meant = meant_allocation(launch, address);
    const char *noun = writes ? "store" : "load";
    if (address % size) {
        Text what =
            short_text("a %s of %zu bytes%s%s is misaligned by %zu", noun, size,
                       meant ? " in " : "", meant ? meant->name : "", (size_t)(address % size));
        stop_at(launch, FOUND_MISALIGNED_ACCESS, in, thread, what.text);
    } else if (window_of(address + SHARED_SLOT_BYTES) == LOCAL_WINDOW) { /* or just before it */
        report_at(launch, FOUND_OVERRUN, in, thread,
                  short_text("a %s outside the thread's own arrays", noun).text);
    } else if (!meant) {
        stop_at(launch, FOUND_STRAY_ACCESS, in, thread,
                short_text("a %s %s", noun, stray_target(address)).text);
    } else if (findings_begin(findings, FOUND_OVERRUN, 0)) {
        int64_t offset = (int64_t)(address - meant->start);
        int64_t farthest = offset < 0 ? offset : offset + (int64_t)size - 1;
        findings->label = meant->is_given ? meant->label : NO_LABEL;
        SET_TEXT(findings->message, "%s was %s %s, at %s (%s)", meant->name,
                 writes ? "written" : "read",
                 describe_outside(farthest, meant->bytes, meant->element_size).text,
                 line_of(launch, in).text, thread_text(launch, thread).text);
    }
}

void report_divergent_barrier(Launch *launch, const Barrier *barrier, const Instruction *in,
                              int thread) {
    Findings *findings = launch->findings;
    if (findings_begin(findings, FOUND_DIVERGENT_BARRIER, 0))
        SET_TEXT(findings->message,
                 "not all threads reach one barrier: %s waits at %s, and %s at %s",
                 thread_text(launch, barrier->first_thread).text,
                 line_of(launch, &launch->program->code[barrier->first_instruction]).text,
                 thread_text(launch, thread).text, line_of(launch, in).text);
}

void report_deadlock(Launch *launch) {
    Findings *findings = launch->findings;
    findings->has_stopped = true;
    if (!findings_begin(findings, FOUND_DEADLOCK, 0))
        return;
    const Instruction *first = NULL;
    for (const Warp *warp = launch->warps; warp < launch->warps + launch->warp_count; warp++)
        FOR_EACH_LANE(lane, warp->live) {
            const Instruction *in = &launch->program->code[warp->next[lane] - 1];
            if (in == first)
                continue;
            APPEND(findings->message, "%s%s waits %s at %s", first ? ", and " : "a deadlock: ",
                   thread_text(launch, warp->number * LANES + (int)lane).text,
                   in->action == DO_EXCHANGE ? "for lanes of its warp" : "for a barrier",
                   line_of(launch, in).text);
            if (first)
                return;
            first = in;
        }
}

void note_undefined(Launch *launch, Undefined kind, const Instruction *in) {
    Text *noted = &launch->findings->undefined[kind];
    if (!*noted->text)
        *noted = line_of(launch, in);
}
