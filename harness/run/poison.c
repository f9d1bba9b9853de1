/* Finds where the NaNs in an output came from, by calling again with one source of poison at a
 * time. */
#include "run/describe.h"
#include "run/heap.h"
#include "run/trial.h"

static const Dressing ALL_CALM = {.calm_outputs = ALL_ROLES | ROLE(NO_ROLE),
                                  .calm_borders = ALL_ROLES | ROLE(NO_ROLE)};

/* Past this size the extra calls cost more than the name of a tensor is worth. */
enum { MOST_ELEMENTS_TO_TRACE = 1 << 22 };

static bool is_poison(const Values *values, int64_t index, uint16_t poison) {
    size_t words = DTYPES[values->dtype].size / 2;
    const uint16_t *element = (const uint16_t *)values->data + (size_t)index * words;
    for (size_t word = 0; word < words; word++)
        if (element[word] != poison)
            return false;
    return true;
}

/* The number of NaNs that a call leaves, or -1 if it gives no outputs. */
static int64_t nans_with(Trial *t, Dressing dressing) {
    return trial_call(t, dressing, false, &t->again) ? outputs_count_nans(&t->again) : -1;
}

/* Adding to poison can leave its bits as they were; adding to zeros, in `calm`, cannot. */
static bool find_unwritten(Trial *t, Role role, const Values *calm, Failure *failure) {
    const Values *values = &t->first.values.of[role];
    uint16_t poison = poison_pattern(&(Dressing){0}, role);
    int64_t count = 0;
    int64_t first = 0;
    for (int64_t i = 0; i < values->count; i++) {
        if (!is_poison(values, i, poison))
            continue;
        if (calm && values_at(calm, i) != 0)
            return false;
        first = count++ ? first : i;
    }
    if (!count)
        return false;
    *failure = (Failure){.check = CHECK_MEMORY, .symptom = SAW_UNWRITTEN, .role = role};
    SET_TEXT(failure->message, "%s: %s of %s elements were never written, the first at %s",
             ROLE_NAMES[role], word_count(count).text, word_count(values->count).text,
             position_text(&t->problem->c, role, first).text);
    return true;
}

static bool find_source(Trial *t, int64_t own_nans, Failure *failure) {
    const Access access = t->rig->buffers.access;
    const Roles stored = t->rig->buffers.stored;
    bool has_scratch = t->rig->scratch.piece_count || heap_in_use();
    *failure = (Failure){.check = CHECK_MEMORY, .symptom = SAW_SCRATCH_READ, .role = NO_ROLE};
    SET_TEXT(failure->message, "poison from scratch that was never written reached an output");
    Dressing dressing = ALL_CALM;
    dressing.calm_outputs = ALL_ROLES;
    if (has_scratch && nans_with(t, dressing) > own_nans)
        return true;
    dressing = ALL_CALM;
    dressing.calm_borders = ALL_ROLES;
    failure->symptom = SAW_BORDER_READ;
    SET_TEXT(failure->message, "poison from just outside a block of scratch reached an output");
    if (has_scratch && nans_with(t, dressing) > own_nans)
        return true;
    FOR_EACH_ROLE (role, stored) {
        dressing = ALL_CALM;
        dressing.calm_borders &= ~ROLE(role);
        bool gaps = t->problem->c.pad[role];
        failure->symptom = gaps ? SAW_GAP_READ : SAW_BORDER_READ;
        failure->role = role;
        SET_TEXT(failure->message, "poison from %s %s reached an output",
                 gaps ? "between the rows of" : "just outside", ROLE_NAMES[role]);
        if (nans_with(t, dressing) > own_nans)
            return true;
    }
    FOR_EACH_ROLE (role, stored & ~access.reads) {
        dressing = ALL_CALM;
        dressing.calm_outputs &= ~ROLE(role);
        failure->symptom = SAW_OUTPUT_READ;
        failure->role = role;
        SET_TEXT(failure->message,
                 "%s was read before it was written: its poison reached an output",
                 ROLE_NAMES[role]);
        if (nans_with(t, dressing) > own_nans)
            return true;
    }
    return false;
}

void trial_trace_poison(Trial *t) {
    bool suspect = false;
    FOR_EACH_ROLE (role, t->first.roles)
        suspect |= t->comparisons.of[role].wrong_nans || t->comparisons.of[role].unbounded;
    if (!suspect || t->side->outcomes[CHECK_MEMORY] == BROKE)
        return;
    bool small = case_elements(&t->problem->c) <= MOST_ELEMENTS_TO_TRACE;
    int64_t own_nans = small ? nans_with(t, ALL_CALM) : -1;
    Failure failure;
    FOR_EACH_ROLE (role, t->first.roles)
        if (find_unwritten(t, role, own_nans < 0 ? NULL : &t->again.values.of[role], &failure)) {
            side_fail(t->side, &failure);
            return;
        }
    /* Where no budget is broken the NaNs are allowed, and may come and go by themselves. */
    if (own_nans >= 0 && t->side->outcomes[CHECK_REFERENCE] == BROKE &&
        own_nans < outputs_count_nans(&t->first) && find_source(t, own_nans, &failure) &&
        nans_with(t, ALL_CALM) == own_nans)
        side_fail(t->side, &failure);
}
