#include "worker/emulated_call.h"

#include "model/emulation_cost.h"

/* More than any right kernel takes in one block: a fixed part for its set-up, thousands of
 * instructions for each element, and a sum over the whole group for each again. */
static int64_t endless_steps(const CaseData *data) {
    const double fixed = 2e7;
    const double for_each_element = 4000;
    if (!data)
        return INT64_MAX;
    View view = case_view(&data->c);
    double steps = fixed + (double)view.elements * (for_each_element + (double)view.group_size);
    return (int64_t)MIN(steps, 1e18);
}

/* A step takes about ten nanoseconds. One case that is looked at closely may take much longer. */
static int64_t most_steps(const CaseData *data) {
    const double fixed = 1e8;
    const double for_each_unit_of_cost = 100;
    const double when_explained = 30;
    double steps = fixed + (data ? for_each_unit_of_cost * emulation_cost(&data->c) : 0);
    return (int64_t)MIN(data && data->settings.details ? when_explained * steps : steps, 1e18);
}

void emulated_call_begin(Device *device, const Buffers *b, RunOptions options, CaseResult *result) {
    if (!device->emulator)
        return;
    options.endless_steps = endless_steps(b ? b->data : NULL);
    options.most_steps = most_steps(b ? b->data : NULL);
    emulator_begin_call(device->emulator,
                        &(EmulatedCall){options, result->trouble, sizeof result->trouble});
    if (!b || !device->has_own_memory)
        return;
    FOR_EACH_TENSOR (tensor, b->stored)
        emulator_give(device->emulator,
                      &(GivenMemory){b->of[tensor].layout.data, b->of[tensor].bytes,
                                     DTYPES[b->of[tensor].dtype].size, TENSOR_NAMES[tensor],
                                     (int)tensor, buffers_written(b, tensor) == NO_TENSOR});
}

void emulated_call_give_scratch(Device *device, void *data, size_t bytes, int64_t number) {
    if (!device->emulator || !device->has_own_memory)
        return;
    Text name = short_text("scratch block %s", count_text(number).text);
    emulator_give(device->emulator, &(GivenMemory){data, bytes, 1, name.text, .label = NO_LABEL});
}

const Findings *emulated_call_findings(const Device *device) {
    return device->emulator ? emulator_findings(device->emulator) : NULL;
}

bool emulated_call_failure(const Device *device, Failure *failure) {
    static const struct {
        Check check;
        Symptom symptom;
    } MEANINGS[FINDING_KIND_COUNT] = {
        [FOUND_RACE] = {CHECK_SYNCHRONIZATION, SAW_RACE},
        [FOUND_MISSING_FENCE] = {CHECK_SYNCHRONIZATION, SAW_MISSING_FENCE},
        [FOUND_DEADLOCK] = {CHECK_SYNCHRONIZATION, SAW_DEADLOCK},
        [FOUND_DIVERGENT_BARRIER] = {CHECK_SYNCHRONIZATION, SAW_DIVERGENT_BARRIER},
        [FOUND_WRONG_MASK] = {CHECK_SYNCHRONIZATION, SAW_WRONG_MASK},
        [FOUND_WRONG_STREAM] = {CHECK_MEMORY, SAW_WRONG_STREAM},
        [FOUND_OVERRUN] = {CHECK_MEMORY, SAW_OVERRUN},
        [FOUND_ENDLESS_LOOP] = {CHECK_STATUS, SAW_TIMEOUT},
        [FOUND_TRAP] = {CHECK_STATUS, SAW_DEVICE_FAULT},
        [FOUND_STRAY_ACCESS] = {CHECK_STATUS, SAW_DEVICE_FAULT},
        [FOUND_MISALIGNED_ACCESS] = {CHECK_STATUS, SAW_MISALIGNED}};
    const Findings *found = emulated_call_findings(device);
    if (!found || !found->kind)
        return false;
    *failure = (Failure){MEANINGS[found->kind].check, MEANINGS[found->kind].symptom,
                         found->label == NO_LABEL ? NO_TENSOR : (TensorId)found->label,
                         .site = found->site};
    SET_TEXT(failure->message, "%s", found->message);
    return true;
}
