#include "worker/trace_poison.h"

#include "memory/framework_allocator.h"
#include "model/emulation_cost.h"

static const Poison NO_POISON = {.zeroed_outputs = ALL_TENSORS | TENSOR(SCRATCH),
                                 .zeroed_borders = ALL_TENSORS | TENSOR(SCRATCH)};

/* Past this size the extra calls cost more than the name of a tensor is worth. */
enum { MOST_ELEMENTS_TO_TRACE = 1 << 22, MOST_COST_TO_TRACE_IN_EMULATOR = 1 << 14 };

static bool is_poison(const Values *values, int64_t index, uint16_t pattern) {
    size_t size = DTYPES[values->dtype].size;
    uint16_t element[sizeof(double) / sizeof pattern];
    fill_pattern(element, pattern, sizeof element);
    return memcmp((const char *)values->data + dtype_bytes(values->dtype, index + 1) - size,
                  element, size) == 0;
}

/* The number of NaNs that a call leaves, or -1 if it gives no outputs. */
static int64_t nans_with(Pass *pass, Poison poison) {
    return pass_call(pass, poison, false, &pass->again) ? outputs_count_nans(&pass->again) : -1;
}

/* Adding to poison can leave its bits as they were; adding to zeros, in `zeroed`, cannot. */
static bool find_unwritten(Pass *pass, TensorId tensor, const Values *zeroed, Failure *failure) {
    const Values *values = &pass->first.values.of[tensor];
    uint16_t pattern = poison_pattern(&(Poison){0}, tensor, values->dtype);
    bool has_no_nan = DTYPES[values->dtype].has_no_nan;
    int64_t count = 0;
    int64_t first = 0;
    for (int64_t i = 0; i < values->count; i++) {
        if (!is_poison(values, i, pattern))
            continue;
        bool written = zeroed && values_at(zeroed, i) != 0;
        if (has_no_nan && (written || !zeroed)) /* its poison is a number like any other */
            continue;
        if (written)
            return false;
        if (count++ == 0)
            first = i;
    }
    if (!count)
        return false;
    *failure = (Failure){.check = CHECK_MEMORY, .symptom = SAW_UNWRITTEN, .tensor = tensor};
    SET_TEXT(failure->message, "%s: %s of %s elements were never written, the first at %s",
             TENSOR_NAMES[tensor], count_text(count).text, count_text(values->count).text,
             position_text(&pass->data->c, tensor, first).text);
    return true;
}

/* A kernel that races may make NaNs of its own, and more of them in one call than in the next. So a
 * source is blamed only if the NaNs come and go with it, time after time. A large case gets few
 * tries, unless its data can cancel: the order of a sum then decides where a root is NaN. */
static bool nans_follow(Pass *pass, Poison poison, int64_t own_nans) {
    enum { TIMES = 10, TIMES_IF_LARGE = 3, LARGE = 1 << 12 };
    const Case *c = &pass->data->c;
    int times = case_elements(c) <= LARGE || !case_is_mild(c) ? TIMES : TIMES_IF_LARGE;
    if (pass->caller->device->emulator) /* which runs threads in the same order each time */
        times = 1;
    for (; times > 0; times--)
        if (nans_with(pass, poison) <= own_nans || nans_with(pass, NO_POISON) != own_nans)
            return false;
    return true;
}

static bool find_source(Pass *pass, int64_t own_nans, Failure *failure) {
    const Access access = pass->caller->buffers.access;
    const TensorSet stored = pass->caller->buffers.stored;
    bool has_scratch = pass->caller->scratch.piece_count || allocator_in_use();
    *failure = (Failure){.check = CHECK_MEMORY, .symptom = SAW_SCRATCH_READ, .tensor = NO_TENSOR};
    SET_TEXT(failure->message, "poison from scratch that was never written reached an output");
    Poison poison = NO_POISON;
    poison.zeroed_outputs = ALL_TENSORS;
    if (has_scratch && nans_follow(pass, poison, own_nans))
        return true;
    poison = NO_POISON;
    poison.zeroed_borders = ALL_TENSORS;
    failure->symptom = SAW_BORDER_READ;
    SET_TEXT(failure->message, "poison from just outside a block of scratch reached an output");
    if (has_scratch && nans_follow(pass, poison, own_nans))
        return true;
    FOR_EACH_TENSOR (tensor, stored) {
        poison = NO_POISON;
        poison.zeroed_borders &= ~TENSOR(tensor);
        bool gaps = tensor_has_gaps(&pass->data->c, tensor);
        failure->symptom = gaps ? SAW_GAP_READ : SAW_BORDER_READ;
        failure->tensor = tensor;
        SET_TEXT(failure->message, "poison from %s %s reached an output",
                 gaps ? "between the rows of" : "just outside", TENSOR_NAMES[tensor]);
        if (nans_follow(pass, poison, own_nans))
            return true;
    }
    FOR_EACH_TENSOR (tensor, stored & ~access.reads) {
        poison = NO_POISON;
        poison.zeroed_outputs &= ~TENSOR(tensor);
        failure->symptom = SAW_OUTPUT_READ;
        failure->tensor = tensor;
        SET_TEXT(failure->message,
                 "%s was read before it was written: its poison reached an output",
                 TENSOR_NAMES[tensor]);
        if (nans_follow(pass, poison, own_nans))
            return true;
    }
    return false;
}

void trace_poison(Pass *pass) {
    bool suspect = false;
    FOR_EACH_TENSOR (tensor, pass->first.tensors) {
        const Comparison *found = &pass->comparisons.of[tensor];
        bool has_no_nan = DTYPES[pass->first.values.of[tensor].dtype].has_no_nan;
        suspect |= found->wrong_nans || found->unbounded || (has_no_nan && found->wrong);
    }
    if (!suspect || pass->result->outcomes[CHECK_MEMORY] == OUTCOME_FAIL ||
        pass->result->outcomes[CHECK_SYNCHRONIZATION] == OUTCOME_FAIL)
        return;
    bool small = pass->caller->device->emulator
                     ? emulation_cost(&pass->data->c) <= MOST_COST_TO_TRACE_IN_EMULATOR
                     : case_elements(&pass->data->c) <= MOST_ELEMENTS_TO_TRACE;
    /* A code has too few bits to tell poison from what a kernel wrote, short of a second call. */
    bool has_codes = case_has_any(&pass->data->c, QUANTIZERS);
    int64_t own_nans = small || has_codes ? nans_with(pass, NO_POISON) : -1;
    Failure failure;
    FOR_EACH_TENSOR (tensor, pass->first.tensors)
        if (find_unwritten(pass, tensor, own_nans < 0 ? NULL : &pass->again.values.of[tensor],
                           &failure)) {
            pass_fail(pass->result, &failure);
            return;
        }
    /* Where no budget is broken the NaNs are allowed, and may come and go by themselves. */
    if (small && own_nans >= 0 && pass->result->outcomes[CHECK_REFERENCE] == OUTCOME_FAIL &&
        own_nans < outputs_count_nans(&pass->first) && find_source(pass, own_nans, &failure))
        pass_fail(pass->result, &failure);
}
