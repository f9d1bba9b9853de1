#include "explain/investigation.h"

#include "model/emulation_cost.h"
#include "model/patterns.h"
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

int add_finding(Investigation *investigation, Finding finding) {
    Finding *grown = array_grow(investigation->findings, investigation->finding_count,
                                &investigation->finding_capacity, sizeof *grown);
    investigation->pool->exhausted |= !grown;
    if (!grown)
        return -1;
    investigation->findings = grown;
    grown[investigation->finding_count] = finding;
    return (int)investigation->finding_count++;
}

void merge_findings(Investigation *investigation, int from, int into) {
    Finding *a = &investigation->findings[from];
    Finding *b = &investigation->findings[into];
    a->merged_into = into;
    b->group.count += a->group.count;
    if (a->group.cause == b->group.cause) {
        b->explained += a->explained;
        b->weighed += a->weighed;
    }
    for (int64_t i = 0; i < investigation->count; i++)
        if (investigation->observations[i].finding == from)
            investigation->observations[i].finding = into;
}

const Failure *failure_in_part(Investigation *investigation, const Failure *failure,
                               TensorSet part) {
    if (!part || !failure || !(failure->wrong & ~part))
        return failure;
    Failure *own = failure->wrong & part ? pool_take(investigation->pool, 1, sizeof *own) : NULL;
    if (!own)
        return NULL;
    const PartFailure *alone = &failure->parts[part == SUMMED_OUTPUTS ? SUMMED_PART : MAIN_PART];
    *own = *failure;
    own->wrong &= part;
    if (alone->evidence.taken) {
        own->evidence = alone->evidence;
        own->score = alone->score;
        SET_TEXT(own->message, "%s", alone->message);
    }
    return own;
}

/* In the emulator a try is charged what it usually takes, so that a slow machine names the same
 * cause as a quick one. The clock then only stops a kernel that is far slower than usual. */
static const double SECONDS_PER_EMULATED_TRY = 0.01, SECONDS_PER_EMULATION_COST = 4e-6;
enum { EMULATED_PATIENCE = 5 };

void allow_seconds(Investigation *investigation, double seconds) {
    int patience = subject_is_emulated(investigation->subject) ? EMULATED_PATIENCE : 1;
    investigation->deadline = seconds_now() + patience * seconds;
    investigation->seconds_to_charge = seconds;
}

bool has_time(const Investigation *investigation) {
    return investigation->workers && seconds_now() < investigation->deadline &&
           investigation->seconds_to_charge > 0 && investigation->timeouts < MOST_TIMEOUTS;
}

Observation *try_case(Investigation *investigation, Case c, Direction direction) {
    Error why;
    CaseResult result;
    case_tidy(&c);
    if (!has_time(investigation) || !case_validate(&c, &why) ||
        !subject_admits(investigation->subject, &c, &why) ||
        !workers_try(investigation->workers, &c, &investigation->settings, &result, NULL))
        return NULL;
    if (subject_is_emulated(investigation->subject))
        investigation->seconds_to_charge -=
            SECONDS_PER_EMULATED_TRY + SECONDS_PER_EMULATION_COST * emulation_cost(&c);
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
    const Failure *seen = failure_in_part(investigation, failure, investigation->part);
    return note_observation(investigation, (Observation){c, direction, seen, -1, -1, false})
               ? &investigation->observations[investigation->count - 1]
               : NULL;
}

bool passes_without_patterns(Investigation *investigation, Case c, Direction direction) {
    memset(c.pattern, 0, sizeof c.pattern);
    const Observation *seen = try_case(investigation, c, direction);
    return seen && !seen->failure;
}

Cause direct_cause(const Failure *failure) {
    static const Cause BY_SYMPTOM[SYMPTOM_COUNT] = {
        [SAW_OVERRUN] = CAUSE_OVERRUN,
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
        [SAW_TIMEOUT] = CAUSE_TIMEOUT,
        [SAW_NONFINITE_MISHANDLED] = CAUSE_NONFINITE_HANDLING,
        [SAW_BATCH_DEPENDENCE] = CAUSE_BATCH_DEPENDENT,
        [SAW_BIASED_ROUNDING] = CAUSE_BIASED_ROUNDING,
        [SAW_BIASED_MASK] = CAUSE_BIASED_MASK,
        [SAW_GRAPH_PATH] = CAUSE_GRAPH_PATH,
        [SAW_WRONG_SECOND_ORDER] = CAUSE_WRONG_SECOND_ORDER,
        [SAW_RACE] = CAUSE_RACE,
        [SAW_MISSING_FENCE] = CAUSE_MISSING_FENCE,
        [SAW_DIVERGENT_BARRIER] = CAUSE_DIVERGENT_BARRIER,
        [SAW_WRONG_MASK] = CAUSE_WRONG_MASK,
        [SAW_DEADLOCK] = CAUSE_DEADLOCK,
        [SAW_NO_GRADIENT] = CAUSE_MISSING_GRADIENT,
        [SAW_WRONG_DTYPE] = CAUSE_WRONG_DTYPE};
    return BY_SYMPTOM[failure->symptom];
}

bool finding_covers(const Finding *finding, const Failure *failure) {
    if (!failure || failure->site != finding->site)
        return false;
    Cause direct = direct_cause(failure);
    if (finding->hypothesis != NO_HYPOTHESIS)
        return !direct && set_has(&failure->evidence.fits, finding->hypothesis);
    for (int h = 0; h < MOST_HYPOTHESES; h++)
        if (set_has(&finding->elsewhere, h) && set_has(&failure->evidence.fits, h))
            return false;
    Cause seen = direct_cause(&(Failure){.symptom = finding->symptom});
    return direct == seen && (seen || !finding->wrong || (failure->wrong & finding->wrong));
}

bool case_is_telling(const Case *c) {
    FOR_EACH_TENSOR (tensor, TENSOR(X) | TENSOR(GAMMA) | TENSOR(DY))
        if (c->pattern[tensor] == PATTERN_ZERO || c->pattern[tensor] == PATTERN_ONE)
            return false;
    return case_view(c).group_size > 2 && c->fill != FILL_CONSTANT;
}
