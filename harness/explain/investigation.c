#include "explain/investigation.h"

#include "model/tidy_case.h"

/* Each costs a whole --timeout. */
enum { MOST_TIMEOUTS = 2 };

bool note_observation(Investigation *investigation, Observation observation) {
    Observation *grown = array_grow(investigation->observations, investigation->count,
                                    &investigation->capacity, sizeof *grown);
    investigation->pool->exhausted |= !grown;
    if (!grown)
        return false;
    investigation->observations = grown;
    investigation->observations[investigation->count++] = observation;
    return true;
}

void allow_seconds(Investigation *investigation, double seconds) {
    investigation->deadline = seconds_now() + seconds;
}

bool has_time(const Investigation *investigation) {
    return investigation->workers && seconds_now() < investigation->deadline &&
           investigation->timeouts < MOST_TIMEOUTS;
}

Observation *try_case(Investigation *investigation, Case c, Direction direction) {
    Error why;
    CaseResult result;
    case_tidy(&c);
    if (!has_time(investigation) || !case_validate(&c, &why) ||
        !subject_admits(investigation->subject, &c, &why) ||
        !workers_try(investigation->workers, &c, &investigation->settings, &result, NULL))
        return NULL;
    const PassResult *pass = &result.passes[direction];
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        investigation->timeouts += any_failed(result.passes[d].outcomes) &&
                                   result.passes[d].failure.symptom == SAW_TIMEOUT;
    Failure *failure =
        any_failed(pass->outcomes) ? pool_take(investigation->pool, 1, sizeof *failure) : NULL;
    if (failure)
        *failure = pass->failure;
    else if (pass->outcomes[CHECK_REFERENCE] != OUTCOME_PASS || any_failed(pass->outcomes))
        return NULL; /* neither a pass nor a failure */
    return note_observation(investigation, (Observation){c, direction, failure, -1, -1, false})
               ? &investigation->observations[investigation->count - 1]
               : NULL;
}

Cause direct_cause(const Failure *failure) {
    static const Cause BY_SYMPTOM[SYMPTOM_COUNT] = {[SAW_OVERRUN] = CAUSE_OVERRUN,
                                                    [SAW_BORDER_READ] = CAUSE_OVERRUN,
                                                    [SAW_STRAY_ACCESS] = CAUSE_OVERRUN,
                                                    [SAW_GAP_WRITTEN] = CAUSE_LAYOUT_IGNORED,
                                                    [SAW_GAP_READ] = CAUSE_LAYOUT_IGNORED,
                                                    [SAW_INPUT_MODIFIED] = CAUSE_INPUT_MODIFIED,
                                                    [SAW_UNWRITTEN] = CAUSE_UNWRITTEN,
                                                    [SAW_OUTPUT_READ] = CAUSE_ACCUMULATES,
                                                    [SAW_SCRATCH_READ] = CAUSE_UNINITIALIZED_READ,
                                                    [SAW_WRONG_STREAM] = CAUSE_WRONG_STREAM,
                                                    [SAW_OTHER_BITS] = CAUSE_NONDETERMINISTIC,
                                                    [SAW_LAUNCH_ERROR] = CAUSE_LAUNCH_ERROR,
                                                    [SAW_MISALIGNED] = CAUSE_MISALIGNED_ACCESS,
                                                    [SAW_DEVICE_FAULT] = CAUSE_CRASH,
                                                    [SAW_REFUSAL] = CAUSE_REPORTED_FAILURE,
                                                    [SAW_CRASH] = CAUSE_CRASH,
                                                    [SAW_TIMEOUT] = CAUSE_TIMEOUT};
    return BY_SYMPTOM[failure->symptom];
}

bool finding_covers(const Finding *finding, const Failure *failure) {
    if (!failure)
        return false;
    Cause direct = direct_cause(failure);
    if (finding->hypothesis != NO_HYPOTHESIS)
        return !direct && set_has(&failure->evidence.fits, finding->hypothesis);
    Cause seen = direct_cause(&(Failure){.symptom = finding->symptom});
    return direct == seen && (seen || !finding->wrong || (failure->wrong & finding->wrong));
}

Case case_resized(const Case *c, int64_t rows, int64_t width) {
    Case like = *c;
    View view = case_view(c);
    like.tile = 0;
    if (OPS[c->op].by_rows) {
        like.shape = c->channels_last ? (Shape){3, {rows, 2, width}} : (Shape){2, {rows, width}};
        like.axis = like.shape.rank - 1;
    } else if (c->op == BATCH_NORM) {
        int64_t batch = width % 2 ? 1 : 2;
        like.shape = (Shape){3, {batch, rows, width / batch}};
    } else {
        like.groups = MIN(view.G, rows) > 1 ? 2 : 1;
        int64_t inner = c->op == GROUP_NORM && width % 2 == 0 ? 2 : 1;
        like.shape = (Shape){
            3, {(rows + like.groups - 1) / like.groups, like.groups * inner, width / inner}};
    }
    return like;
}
