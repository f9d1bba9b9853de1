#include "explain/explain.h"

#include <stdlib.h>

#include "diagnose/hypotheses.h"
#include "explain/failure_conditions.h"
#include "explain/follow_up.h"
#include "explain/group_failures.h"
#include "explain/shrink.h"
#include "explain/stale_state.h"
#include "plan/plan.h"

/* The seconds that each step may spend on further cases, so that a failure is explained in a few.
 */
static const double SURVEY_SECONDS = 1, SHRINK_SECONDS = 2, FOLLOW_UP_SECONDS = 1.5;
enum { SURVEY_CASES = 400 };

/* A bias that is only just past chance would pass with other random numbers, as a replay has. */
static const double CLEAR_BIAS = 1.5;

/* A closer look holds the drawn elements several times over, and runs the whole case. */
enum { MOST_DRAWN_TO_INSPECT = 1 << 24, MOST_TO_INSPECT = 1 << 26 };

/* A lone case has no suite round it to draw a boundary through, so a small one is run. */
static void survey_around(Investigation *investigation, int finding) {
    const Finding *f = &investigation->findings[finding];
    const Case *c = &f->group.smallest;
    Request request = {.ops = 1U << c->op, .count = SURVEY_CASES};
    Plan plan;
    Error why;
    if (!investigation->workers || investigation->run->count > 1)
        return;
    plan_make(investigation->subject, &request, c->seed, investigation->run->edition, &plan, &why);
    allow_seconds(investigation, SURVEY_SECONDS);
    investigation->settings.thorough = false;
    for (int64_t i = 0; i < plan.count; i++) {
        Observation *seen = try_case(investigation, plan.cases[i], f->group.direction);
        if (!seen)
            continue;
        bool undiagnosed =
            seen->failure && !direct_cause(seen->failure) && !seen->failure->evidence.taken;
        seen->survey = true;
        if (finding_covers(f, seen->failure) || (undiagnosed && f->hypothesis != NO_HYPOTHESIS))
            seen->finding = finding;
    }
    investigation->settings.thorough = true;
    plan_free(&plan);
}

/* How well a case shows a fault: a few groups of a few dozen elements give the clearest picture. */
static double clarity(const Case *c) {
    View v = case_view(c);
    return (v.groups >= 4) + (v.group_size >= 12) + (c->shape.rank <= 4) * 0.6 +
           (c->fill == FILL_NORMAL || c->fill == FILL_VARIED) * 0.5 + !c->options * 0.2 -
           log2((double)v.elements + 1) / 16;
}

/* An element at 1.02 times its budget says less than one that is plainly wrong. */
static double vividness(const Investigation *investigation, const Observation *seen) {
    if (investigation->run->edition < SECOND_EDITION)
        return clarity(&seen->c);
    bool is_race = is_chance_race(&investigation->findings[seen->finding]);
    /* On other data a sum may cancel, and then varies with its order alone. */
    if (is_race && !(case_is_mild(&seen->c) && case_is_telling(&seen->c)))
        return clarity(&seen->c) - 4;
    return clarity(&seen->c) + MIN(log10(MAX(seen->failure->score, 1)), 4) / 3 -
           (case_patterned(&seen->c) != 0) * 0.3 - (seen->c.history != NO_HISTORY) * 0.3;
}

static bool is_better_to_shrink(const Investigation *investigation, const Case *c,
                                const Case *than) {
    enum { READABLE = 1 << 10 }; /* past this, a case is not read element by element anyway */
    bool teaches = can_teach(investigation, c);
    if (teaches != can_teach(investigation, than) &&
        MAX(case_elements(c), case_elements(than)) <= READABLE)
        return teaches;
    return case_elements(c) < case_elements(than);
}

/* Picks the case to show and the one to shrink, from those that the cause accounts for. */
static void choose_cases(Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    const Observation *shown = NULL;
    const Observation *least = NULL;
    FOR_EACH_OBSERVATION (seen, investigation) {
        if (seen->finding != finding || seen->direction != f->group.direction ||
            !finding_covers(f, seen->failure))
            continue;
        if (seen->record >= 0 &&
            (!shown || vividness(investigation, seen) > vividness(investigation, shown)))
            shown = seen;
        if (f->symptom == SAW_BIASED_ROUNDING && seen->failure->score < CLEAR_BIAS)
            continue;
        if (!least || is_better_to_shrink(investigation, &seen->c, &least->c))
            least = seen;
    }
    f->group.shown = shown ? shown->record : f->group.shown;
    /* With no hypothesis to hold it to, shrinking keeps to the failure that is shown. */
    bool has_fault_beside = f->is_remainder || f->split_from >= 0;
    bool could_stray = !f->group.cause || (f->group.cause == CAUSE_RACE && has_fault_beside);
    if (shown && could_stray && investigation->run->edition >= SECOND_EDITION) {
        least = shown;
        f->least_score = MIN(shown->failure->score, PLAINLY_WRONG);
    }
    if (f->symptom == SAW_BIASED_ROUNDING)
        f->least_score = CLEAR_BIAS;
    f->group.smallest = least ? least->c : investigation->run->cases[f->group.shown];
}

static void write_evidence(Investigation *investigation, Finding *f) {
    FailureGroup *group = &f->group;
    const Failure *whole = investigation->run->records[group->shown].failures[group->direction];
    const Failure *failure = failure_in_part(investigation, whole, f->part);
    failure = failure ? failure : whole;
    SET_TEXT(group->message, "%s", failure->message);
    group->first_wrong = first_computed(failure->wrong);
    if (group->cause == CAUSE_STALE_STATE) /* its search has said what it found */
        return;
    if (f->hypothesis != NO_HYPOTHESIS)
        SET_TEXT(group->evidence, "%s matches %s",
                 TENSOR_NAMES[group->first_wrong == NO_TENSOR ? Y : group->first_wrong],
                 hypothesis_text(f->hypothesis, f->fitted).text);
    else if (is_chance_race(f))
        SET_TEXT(group->evidence, "the same inputs give results that differ by more than rounding");
    else if (group->cause == CAUSE_UNINITIALIZED_READ && !direct_cause(failure))
        SET_TEXT(group->evidence,
                 "the result depends on what scratch, outputs or borders held beforehand");
    else if (group->cause)
        SET_TEXT(group->evidence, "the %s check saw it", CHECK_NAMES[failure->check]);
    else if (f->blames_forward)
        SET_TEXT(group->evidence,
                 "the gradients are right, so the forward is wrong on inputs near these");
    else if (group->first_wrong != NO_TENSOR)
        SET_TEXT(group->evidence,
                 "no known fault reproduces it; %s is the first output to go wrong",
                 TENSOR_NAMES[group->first_wrong]);
    else
        SET_TEXT(group->evidence, "no known fault reproduces it");
}

static void inspect_shown_case(Investigation *investigation, FailureGroup *group) {
    const Case *c = &investigation->run->cases[group->shown];
    Case block = case_block(c);
    const Record *record = &investigation->run->records[group->shown];
    if (!investigation->workers ||
        record->outcomes[group->direction][CHECK_REFERENCE] == OUTCOME_NOT_RUN ||
        case_elements(&block) > MOST_DRAWN_TO_INSPECT || case_elements(c) > MOST_TO_INSPECT)
        return;
    DetailsRequest *details_request = pool_zeros(investigation->pool, 1, sizeof *details_request);
    Settings settings = investigation->settings;
    CaseResult result;
    settings.thorough = false;
    settings.repeat = MAX(settings.repeat, group->repeat / 16);
    if (details_request &&
        workers_try(investigation->workers, c, &settings, &result, details_request) &&
        *details_request->details[group->direction].pattern &&
        (!investigation->part ||
         (investigation->part & TENSOR(details_request->details[group->direction].map.tensor))))
        group->details = &details_request->details[group->direction];
}

static void complete(Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    investigation->timeouts = 0;
    investigation->part = f->part;
    write_evidence(investigation, f);
    if (f->group.cause == CAUSE_STALE_STATE) {
        try_replay(investigation, finding);
        return;
    }
    if (!examine_overflow(investigation, finding)) {
        allow_seconds(investigation, SHRINK_SECONDS);
        shrink(investigation, finding);
        allow_seconds(investigation, FOLLOW_UP_SECONDS);
        if (f->symptom == SAW_STRAY_ACCESS)
            examine_device_fault(investigation, finding);
        survey_around(investigation, finding);
        examine_layout(investigation, finding);
        find_conditions(investigation, finding);
    }
    inspect_shown_case(investigation, &f->group);
    try_replay(investigation, finding);
    f->group.explained = f->explained;
    f->group.weighed = f->weighed;
}

/* State that outlives a call shows in many guises, which are then one finding. */
static void join_stale_findings(Investigation *investigation) {
    int stale = -1;
    for (int i = 0; i < investigation->finding_count; i++) {
        if (investigation->findings[i].merged_into >= 0)
            continue;
        choose_cases(investigation, i);
        if (!passes_when_first(investigation, i)) {
            fails_only_when_first(investigation, i);
            continue;
        }
        if (stale >= 0)
            merge_findings(investigation, i, stale);
        else if (find_sequence(investigation, i))
            stale = i;
    }
}

/* A case that fails both ways is in two groups, and is reported under its forward's. */
static void publish(Investigation *investigation, int finding) {
    SubjectRun *run = investigation->run;
    FailureGroup *group = &run->groups[run->group_count];
    *group = investigation->findings[finding].group;
    group->count = 0;
    int64_t last = -1;
    FOR_EACH_OBSERVATION (seen, investigation) {
        if (seen->finding != finding || seen->record < 0)
            continue;
        run->records[seen->record].groups[seen->direction] = run->group_count;
        group->count += seen->record != last;
        last = seen->record;
    }
    run->group_count++;
}

bool explain_failures(SubjectRun *run, WorkerPool *workers, const Settings *settings, Pool *pool) {
    Investigation investigation = {run, &run->subject, workers, *settings, .pool = pool};
    investigation.settings.thorough = true;
    for (int64_t i = 0; i < run->count; i++)
        for (Direction d = 0; d < DIRECTION_COUNT; d++)
            if (run->records[i].failures[d])
                note_observation(
                    &investigation,
                    (Observation){run->cases[i], d, run->records[i].failures[d], i, -1, false});
    group_failures(&investigation);
    join_stale_findings(&investigation);
    run->groups = pool_zeros(pool, investigation.finding_count, sizeof *run->groups);
    for (int i = 0; i < investigation.finding_count && !pool->exhausted; i++)
        if (investigation.findings[i].merged_into < 0) {
            complete(&investigation, i);
            publish(&investigation, i);
        }
    for (int g = 0; g < run->group_count;
         g++) /* a case with two faults stays with one that shows it */
        run->records[run->groups[g].shown].groups[run->groups[g].direction] = g;
    free(investigation.observations);
    free(investigation.findings);
    return !pool->exhausted;
}
