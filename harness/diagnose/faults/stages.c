#include "diagnose/faults/stages.h"

static int one_if_optional(const StageInfo *stage) {
    return stage->if_skipped != CAUSE_UNKNOWN;
}

static bool skip(Trial *trial) {
    trial->fault.skipped = true;
    return true;
}

static Text describe_skipped(Hypothesis hypothesis, double fitted) {
    (void)fitted;
    return short_text("the formula without %s", hypothesis.stage->name);
}

const FaultKind STAGE_SKIPPED = {CAUSE_UNKNOWN,
                                 ALL_OUTPUTS,
                                 .forms_at = one_if_optional,
                                 .describe = describe_skipped,
                                 .prepare = skip,
                                 .at.statistics = keep_given_statistics};

static int one_unless_last(const StageInfo *stage) {
    return stage != &STAGES[STAGE_COUNT - 1];
}

static bool delay(Trial *trial) {
    trial->fault.late = true;
    return true;
}

static Text describe_late(Hypothesis hypothesis, double fitted) {
    (void)fitted;
    return short_text("%s applied after the step that it should come before",
                      hypothesis.stage->name);
}

const FaultKind STAGES_SWAPPED = {CAUSE_WRONG_ORDER, ALL_OUTPUTS, .forms_at = one_unless_last,
                                  .describe = describe_late, .prepare = delay};

static TensorSet tensors_of(const StageInfo *stage) {
    return (stage->operands | TENSOR(stage->result)) & ALL_TENSORS;
}

static int one_for_each_tensor(const StageInfo *stage) {
    return __builtin_popcountll(tensors_of(stage));
}

static TensorId narrowed_tensor(const StageInfo *stage, int form) {
    FOR_EACH_TENSOR (tensor, tensors_of(stage))
        if (form-- == 0)
            return tensor;
    return NO_TENSOR;
}

static bool is_wider_than_x(Trial *trial) {
    const CaseData *data = trial->seen->data;
    TensorId tensor = narrowed_tensor(trial->stage, trial->form);
    return tensor_element_size(&data->c, data->conventions, tensor) > DTYPES[data->c.dtype].size;
}

static void narrow(const Trial *trial, TensorId tensor, double *values, int64_t count) {
    if (tensor == narrowed_tensor(trial->stage, trial->form))
        for (int64_t i = 0; i < count; i++)
            values[i] = round_to(values[i], trial->computation.precision.format);
}

static Text describe_narrowed(Hypothesis h, double fitted) {
    (void)fitted;
    return short_text("a %s that has passed through x's dtype",
                      TENSOR_NAMES[narrowed_tensor(h.stage, h.form)]);
}

const FaultKind NARROWED_TENSOR = {
    CAUSE_NARROWED_TENSOR,           ALL_OUTPUTS,
    .forms_at = one_for_each_tensor, .describe = describe_narrowed,
    .prepare = is_wider_than_x,      .at = {.values = narrow, .statistics = keep_given_statistics}};
