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
