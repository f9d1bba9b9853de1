#include "explain/follow_up.h"

#include <string.h>

#include "base/portable_math.h"
#include "model/case_tensors.h"

static bool faults(const Observation *seen) {
    return seen && seen->failure && seen->failure->symptom == SAW_STRAY_ACCESS;
}

/* A GPU does not say which address it faulted on. So the guards are taken away, and then put back
 * one tensor at a time: a try that does not fault keeps its worker, and is quick. */
void examine_device_fault(Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    FailureGroup *group = &f->group;
    Case c = group->smallest;
    c.unguarded = ALL_TENSORS;
    const Observation *seen = try_case(investigation, c, group->direction);
    if (!seen)
        return;
    if (faults(seen)) {
        group->cause = CAUSE_CRASH;
        SET_TEXT(group->evidence,
                 "it faults with no guard near any tensor, so the pointer is null or far off");
        return;
    }
    if (seen->failure && direct_cause(seen->failure) == CAUSE_OVERRUN) {
        SET_TEXT(group->evidence, "with the guards away, %s", seen->failure->message);
        return;
    }
    Access access = case_access(&c, investigation->subject->conventions, group->direction);
    TensorSet blamed = 0;
    TensorSet cleared = 0;
    FOR_EACH_TENSOR (tensor, access.reads | access.writes) {
        c.unguarded = ALL_TENSORS & ~TENSOR(tensor_storage(&c, tensor));
        seen = try_case(investigation, c, group->direction);
        if (faults(seen))
            blamed |= TENSOR(tensor);
        else if (seen)
            cleared |= TENSOR(tensor);
        if (blamed && cleared) /* scratch is guarded in all of these, so one must have passed */
            break;
    }
    if (blamed && cleared)
        SET_TEXT(group->evidence, "it reads outside %s: with only that guarded, it still faults",
                 tensors_text(blamed, " and ").text);
}

/* A case that fails past 2^k elements, and passes with its first axis cut to just below. */
bool examine_overflow(Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    Case c = f->group.smallest;
    int64_t elements = case_elements(&c);
    enum { LEAST_OVERFLOWING = 1 << 29 }; /* where a signed offset in bytes of f32 wraps */
    if (elements < LEAST_OVERFLOWING || !c.tile)
        return false;
    int bits = MIN(floor_log2(elements), 32);
    int64_t sample = elements / c.shape.dims[0];
    c.shape.dims[0] = ((INT64_C(1) << bits) - 1) / sample;
    allow_seconds(investigation, 1);
    Observation *seen = try_case(investigation, c, f->group.direction);
    if (seen && seen->failure) {
        if (finding_covers(f, seen->failure))
            f->group.smallest = seen->c;
        return false;
    }
    /* Only a case that is barely past the power shows that the power is what matters. */
    if (seen && elements < (INT64_C(1) << bits) / 16 * 17) {
        f->group.cause = CAUSE_INDEX_OVERFLOW;
        f->explained = f->weighed = 0;
        SET_TEXT(f->group.evidence, "it passes just below 2^%d elements, and fails just above",
                 bits);
        SET_TEXT(f->group.boundary, "fails when elements >= 2^%d", bits);
    }
    return f->group.cause == CAUSE_INDEX_OVERFLOW;
}

static bool needs_view(Investigation *investigation, const FailureGroup *group) {
    Case whole = group->smallest;
    if (!case_has(&whole, OPT_VIEW))
        return false;
    whole.options &= ~OPTION(OPT_VIEW);
    allow_seconds(investigation, 1);
    const Observation *seen = try_case(investigation, whole, group->direction);
    return seen && !seen->failure;
}

/* A wrong stride may show as an overrun or as wrong values. It is known by needing the layout:
 * every failure has it, and the smallest passes without it. */
void examine_layout(Investigation *investigation, int finding) {
    FailureGroup *group = &investigation->findings[finding].group;
    if (needs_view(investigation, group)) {
        group->cause = CAUSE_LAYOUT_IGNORED;
        investigation->findings[finding].weighed = 0;
        SET_TEXT(group->evidence, "the same call passes when each tensor starts with its storage");
        return;
    }
    uint64_t needs = NC_STRIDED | NC_MIXED_LAYOUTS;
    int64_t failures = 0;
    FOR_EACH_OBSERVATION (seen, investigation)
        if (seen->finding == finding) {
            needs &= case_needs(&seen->c) &
                     (case_view(&seen->c).groups > 1 ? ~UINT64_C(0) : ~NC_STRIDED);
            failures++;
        }
    enum { ENOUGH_TO_RULE_OUT_CHANCE = 5 };
    if (!needs || failures < ENOUGH_TO_RULE_OUT_CHANCE ||
        (group->cause && group->cause != CAUSE_OVERRUN && group->cause != CAUSE_UNWRITTEN))
        return;
    Case dense = group->smallest;
    memset(dense.pad, 0, sizeof dense.pad);
    for (int last = 0; last <= (dense.channels_last != 0); last++) {
        Case c = dense;
        c.channels_last = last ? X_SHAPED_TENSORS : 0;
        allow_seconds(investigation, 1);
        const Observation *seen = try_case(investigation, c, group->direction);
        if (!seen || seen->failure)
            return;
    }
    group->cause = CAUSE_LAYOUT_IGNORED;
    investigation->findings[finding].weighed = 0;
    SET_TEXT(group->evidence, "the same call passes %s",
             needs & NC_STRIDED ? "with dense rows" : "with its tensors all in either layout");
}
