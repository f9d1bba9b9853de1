#include "diagnose/faults/stages.h"

#include "oracle/stages/activate.h"
#include "oracle/stages/multiply.h"

/* A factor can be left out of the gradient alone, and modulation's two stages together. */
enum { LEFT_OUT, LEFT_OUT_IN_BACKWARD, LEFT_OUT_WITH_SHIFT };

static int ways_to_skip(const StageInfo *stage) {
    if (stage->needs == MOD_SCALE)
        return LEFT_OUT_WITH_SHIFT + 1;
    if (stage->kind == &MULTIPLY || stage->kind == &ACTIVATE)
        return LEFT_OUT_IN_BACKWARD + 1;
    return stage->if_skipped != CAUSE_UNKNOWN;
}

static bool skip(Trial *trial) {
    trial->fault.skipped_in_backward = trial->form == LEFT_OUT_IN_BACKWARD;
    trial->fault.skipped = !trial->fault.skipped_in_backward;
    if (trial->form == LEFT_OUT_WITH_SHIFT)
        return extend_to_mod_shift(trial);
    return trial->fault.skipped || trial->seen->direction == BACKWARD;
}

static Text describe_skipped(Hypothesis h, double fitted) {
    (void)fitted;
    if (h.form == LEFT_OUT_IN_BACKWARD)
        return short_text("a gradient that passes %s unchanged", h.stage->name);
    return short_text("the formula without %s", h.form == LEFT_OUT ? h.stage->name : "modulation");
}

const FaultKind STAGE_SKIPPED = {CAUSE_UNKNOWN,
                                 ALL_OUTPUTS,
                                 .forms_at = ways_to_skip,
                                 .describe = describe_skipped,
                                 .prepare = skip,
                                 .at.statistics = keep_given_statistics};

static int one_unless_last(const StageInfo *stage) {
    return !stage->is_fixed && stage->options != OPTION(OPT_GATE_AFTER);
}

static bool delay(Trial *trial) {
    trial->fault.late = true;
    for (const StageInfo *next = trial->stage + 1; next < STAGES + STAGE_COUNT; next++)
        if (stage_is_in(next, &trial->computation))
            return !next->is_fixed;
    return false;
}

static Text describe_late(Hypothesis hypothesis, double fitted) {
    (void)fitted;
    if (hypothesis.stage->kind == &NORMALIZE)
        return short_text("the step that should follow the norm applied before it");
    return short_text("%s applied after the step that it should come before",
                      hypothesis.stage->name);
}

const FaultKind STAGES_SWAPPED = {CAUSE_WRONG_ORDER, ALL_OUTPUTS, .forms_at = one_unless_last,
                                  .describe = describe_late, .prepare = delay};

static TensorSet tensors_of(const StageInfo *stage) {
    TensorSet may_be_wider = PARAMETER_TENSORS | TENSOR(RESIDUAL) | TENSOR(SUM);
    return (stage->operands | TENSOR(stage->result)) & may_be_wider;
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
    return (data->tensors & TENSOR(tensor)) &&
           tensor_element_size(&data->c, data->conventions, tensor) > DTYPES[data->c.dtype].size;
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
