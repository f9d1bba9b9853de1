#include "diagnose/hypotheses.h"

#include <pthread.h>

#include "diagnose/faults/eps.h"
#include "diagnose/faults/fusions.h"
#include "diagnose/faults/layouts.h"
#include "diagnose/faults/lookups.h"
#include "diagnose/faults/normalize_backward.h"
#include "diagnose/faults/normalize_forward.h"
#include "diagnose/faults/precision.h"
#include "diagnose/faults/quantizers.h"
#include "diagnose/faults/range.h"
#include "diagnose/faults/stages.h"
#include "diagnose/faults/sums.h"

/* Where two explain the same failures, the earlier one is named. Loose ones come last. */
static const FaultKind *const KINDS[] = {
    &OVERWRITES,
    &LAYOUT_IGNORED,
    &UNBIASED_VARIANCE,
    &BIASED_RUNNING_VARIANCE,
    &EPS_CONVENTION,
    &EPS_OUTSIDE_ROOT,
    &WRONG_EPS,
    &WRONG_CENTERING,
    &WRONG_STATISTIC,
    &WRONG_DIVISOR,
    &WRONG_ROOT,
    &WRONG_MOMENTUM,
    &STAGE_SKIPPED,
    &STAGES_SWAPPED,
    &ACTIVATION_BEFORE_AFFINE,
    &WRONG_CURVE,
    &WRONG_SLOPE,
    &WRONG_MODULATION,
    &BROADCAST_INDEX,
    &WRONG_DROPOUT,
    &SCALE_INVERTED,
    &WRONG_QMAX,
    &WRONG_LARGEST,
    &WRONG_AMAX,
    &WRONG_CLAMP,
    &CAST_WRAPS,
    &CAST_OVERFLOWS,
    &CAST_TRUNCATES,
    &MISSING_DX_TERM,
    &EXTRA_DX_TERM,
    &WRONG_DX_TERM,
    &WRONG_DGAMMA_TERM,
    &WRONG_AFFINE,
    &BATCH_NOT_SUMMED,
    &OPERAND_INDEX,
    &GAMMA_INDEX_IN_DX,
    &STATS_INDEX,
    &DROPPED_TERMS,
    &DROPPED_FROM_MOMENTS,
    &DROPPED_ROWS,
    &PADDING_IN_MOMENTS,
    &PADDED_DIVISOR,
    &WRONG_REMAINDER,
    &RUNS_PAST_GROUP,
    &NARROWED_TENSOR,
    &TRUNCATING_STORE,
    &FITTED_EPS,
    &LONG_SUM,
    &SQUARE_IN_F16,
    &NEGATIVE_VARIANCE,
    &EPS_LOST_IN_F16,
    &INTERMEDIATE_OVERFLOW,
    &OVERFLOWING_SQUARES,
    &TRUNCATING_IN_PART,
    &ONE_PASS_VARIANCE,
    &SHIFTED_VARIANCE,
    &NARROW_INTERMEDIATES,
    &STOCHASTIC_ROUNDING,
    &NARROW_ACCUMULATOR,
    &F64_IN_F32,
    &NARROW_PARTIAL_SUMS,
};

int form_count(const FaultKind *kind, const StageInfo *stage) {
    if (kind->forms_at)
        return kind->forms_at(stage);
    return stage->kind == &NORMALIZE ? kind->forms : 0;
}

/* Written once, on first use. */
static struct {
    Hypothesis of[MOST_HYPOTHESES];
    int count;
} numbered;

static void number_hypotheses(void) {
    for (int i = 0; i < COUNT_OF(KINDS); i++)
        for (const StageInfo *stage = STAGES; stage < STAGES + STAGE_COUNT; stage++)
            for (int form = 0;
                 form < form_count(KINDS[i], stage) && numbered.count < MOST_HYPOTHESES; form++)
                numbered.of[numbered.count++] = (Hypothesis){KINDS[i], stage, form};
}

int hypothesis_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, number_hypotheses);
    return numbered.count;
}

Hypothesis hypothesis_at(int number) {
    return numbered.of[MIN(number, hypothesis_count() - 1)];
}

Cause hypothesis_cause(int number) {
    Hypothesis hypothesis = hypothesis_at(number);
    return hypothesis.kind->cause != CAUSE_UNKNOWN ? hypothesis.kind->cause
                                                   : hypothesis.stage->if_skipped;
}

Text hypothesis_text(int number, double fitted) {
    Hypothesis hypothesis = hypothesis_at(number);
    if (hypothesis.kind->describe)
        return hypothesis.kind->describe(hypothesis, fitted);
    return short_text("%s", hypothesis.kind->texts[hypothesis.form]);
}
