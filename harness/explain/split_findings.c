#include "explain/split_findings.h"

#include "diagnose/diagnose.h"
#include "explain/choose_cause.h"
#include "explain/controls.h"
#include "oracle/generate_inputs.h"

/* A cause that covers only some failures must fit this many clear ones, and then other seeds. */
enum {
    FEWEST_FITS = 4,
    OTHER_SEEDS = 3,
    MOST_SPLITS = 4,
    FEWEST_VARYING = 3,
    FEWEST_UNRELATED = 2
};

/* So many clear fits of an exact cause are no chance, and need no other seeds, which a race beside
 * it could spoil. */
enum { FITS_BEYOND_CHANCE = 50 };

/* In a clear failure the error is well past the budget, in a group large enough to rule out chance.
 */
enum { CLEAR_GROUP = 8, CLEAR_SCORE = 4, GROSS_SCORE = 10 };

static const double SPLIT_SECONDS = 2;

static bool fits(const Observation *seen, int hypothesis) {
    return hypothesis != NO_HYPOTHESIS && set_has(&seen->failure->evidence.fits, hypothesis);
}

static bool is_unexplained(const Finding *f, const Observation *seen) {
    const Evidence *evidence = &seen->failure->evidence;
    return evidence->taken && !evidence->varies && !fits(seen, f->hypothesis);
}

/* On data that is mostly zeros, many faults come to the same. */
static bool is_clear_fit(const Observation *seen, int hypothesis) {
    const FaultKind *kind = hypothesis_at(hypothesis).kind;
    const Evidence *evidence = &seen->failure->evidence;
    Fill fill = seen->c.fill;
    /* In bf16 alone, a code that is simply wrong can pass for one that was rounded on the way. */
    if (kind->reproduces && case_has_any(&seen->c, QUANTIZERS))
        return false;
    if (!set_has(kind->unrefutable ? &evidence->fits : &evidence->fits_sharply, hypothesis))
        return false;
    return case_is_telling(&seen->c) && case_view(&seen->c).group_size >= CLEAR_GROUP &&
           (kind->loose || seen->failure->score >= CLEAR_SCORE) && fill != FILL_TAIL &&
           fill != FILL_IMPULSE && fill != FILL_SEESAW && fill != FILL_PLATEAU;
}

/* A lost update, or a sum that is read too early, looks like these. */
static bool race_can_mimic(Cause cause) {
    return cause == CAUSE_BATCH_NOT_SUMMED || cause == CAUSE_DROPPED_TAIL ||
           cause == CAUSE_MISSING_DX_TERM || cause == CAUSE_STATS_INDEX ||
           cause == CAUSE_OVERWRITES;
}

static bool may_split_off(const Finding *f, int hypothesis) {
    const FaultKind *kind = hypothesis_at(hypothesis).kind;
    Cause cause = hypothesis_cause(hypothesis);
    bool is_testable = !kind->loose || kind->reproduces || kind->control == RIGHT_ON_MILD_DATA;
    return is_testable && !kind->fitted && cause != f->group.cause &&
           !(f->group.cause == CAUSE_RACE && race_can_mimic(cause));
}

typedef struct {
    int hypothesis;
    int64_t clear_fits;
    Case widest; /* of those */
} Candidate;

/* The hypothesis with the most clear fits. Exact ones come first. */
static Candidate best_for_the_rest(const Investigation *investigation, int finding) {
    const Finding *f = &investigation->findings[finding];
    Candidate best = {NO_HYPOTHESIS, .clear_fits = FEWEST_FITS - 1};
    for (int h = 0; h < hypothesis_count(); h++) {
        if (best.hypothesis != NO_HYPOTHESIS && hypothesis_at(h).kind->loose)
            break;
        int64_t count = 0;
        const Case *found = NULL;
        FOR_EACH_OF_FINDING (seen, investigation, finding) {
            if (!fits(seen, h) || !is_unexplained(f, seen) || !is_clear_fit(seen, h))
                continue;
            count++;
            if (!found || case_view(&seen->c).group_size > case_view(found).group_size)
                found = &seen->c;
        }
        if (found && count > best.clear_fits && may_split_off(f, h))
            best = (Candidate){h, count, *found};
    }
    return best;
}

/* Two formulas can come to the same at one shape, on any data. */
static bool is_refuted_with_more_rows(Investigation *investigation, int finding,
                                      Candidate candidate) {
    Case c = candidate.widest;
    Error why;
    c.shape.dims[0] += OPS[c.op].by_rows && c.axis == 0 ? 0 : 1;
    if (!case_validate(&c, &why))
        return false;
    const Observation *seen =
        try_case(investigation, c, investigation->findings[finding].group.direction);
    return seen && seen->failure && is_unexplained(&investigation->findings[finding], seen) &&
           !fits(seen, candidate.hypothesis);
}

static bool holds_on_other_seeds(Investigation *investigation, int finding, Candidate candidate) {
    int hypothesis = candidate.hypothesis;
    Case c = candidate.widest;
    const FaultKind *kind = hypothesis_at(hypothesis).kind;
    if (kind->control == RIGHT_ON_MILD_DATA)
        return needs_hostile_data(investigation, finding, hypothesis);
    if (!kind->loose && !survives_control(investigation, finding, hypothesis))
        return false;
    if (!kind->loose && candidate.clear_fits >= FITS_BEYOND_CHANCE)
        return true;
    allow_seconds(investigation, SPLIT_SECONDS);
    int held = 0;
    for (int i = 0; i < OTHER_SEEDS; i++) {
        c.seed += 1000;
        const Observation *seen =
            try_case(investigation, c, investigation->findings[finding].group.direction);
        if (seen && seen->failure && !is_clear_fit(seen, hypothesis))
            return false;
        held += seen && seen->failure;
    }
    return 2 * held > OTHER_SEEDS && !is_refuted_with_more_rows(investigation, finding, candidate);
}

/* Makes a finding's count, outputs and shown case those of the failures that it has now. */
static void recount(Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    f->group.count = 0;
    FOR_EACH_OF_FINDING (seen, investigation, finding)
        if (seen->record >= 0 && seen->direction == f->group.direction) {
            f->wrong = (f->group.count ? f->wrong : 0) | seen->failure->wrong;
            f->group.shown = f->group.count++ ? f->group.shown : seen->record;
        }
}

static int new_beside(Investigation *investigation, int finding, Cause cause, int hypothesis) {
    const Finding *f = &investigation->findings[finding];
    return add_finding(
        investigation,
        (Finding){{.shown = f->group.shown, .direction = f->group.direction, .cause = cause},
                  hypothesis,
                  .merged_into = -1,
                  .part = f->part,
                  .split_from = finding});
}

/* Moves the failures that fit a hypothesis, or with none those that vary, into a new finding. */
static void move_out(Investigation *investigation, int finding, int hypothesis) {
    bool is_race = hypothesis == NO_HYPOTHESIS;
    int to = new_beside(investigation, finding, is_race ? CAUSE_RACE : hypothesis_cause(hypothesis),
                        hypothesis);
    if (to < 0)
        return;
    Finding *from = &investigation->findings[finding];
    Finding *moved = &investigation->findings[to];
    /* What cancels gives another result for each order of a sum, with no race. */
    bool may_vary = !is_race && from->group.cause == CAUSE_RACE &&
                    hypothesis_at(hypothesis).kind->control == RIGHT_ON_MILD_DATA;
    int64_t varying = 0;
    if (may_vary)
        set_add(&from->elsewhere, hypothesis);
    for (Observation *seen = investigation->observations;
         seen < investigation->observations + investigation->count; seen++) {
        if (seen->finding != finding || fits(seen, from->hypothesis))
            continue;
        if (is_race ? !seen->failure->evidence.varies
                    : !fits(seen, hypothesis) || !(may_vary || is_unexplained(from, seen)))
            continue;
        seen->finding = to;
        varying += may_vary && seen->failure->evidence.varies && varying < from->explained;
        moved->explained = ++moved->weighed;
    }
    from->explained -= varying;
    from->weighed = MAX(from->weighed - moved->weighed, from->explained);
    from->is_remainder = true;
    recount(investigation, finding);
    recount(investigation, to);
    if (!moved->group.count) /* only cases that were tried here show it */
        merge_findings(investigation, to, finding);
    else if (!from->group.count)
        merge_findings(investigation, finding, to);
}

static bool hides_a_race(const Investigation *investigation, int finding) {
    const Finding *f = &investigation->findings[finding];
    int varying = 0;
    FOR_EACH_OF_FINDING (seen, investigation, finding)
        varying += seen->failure->evidence.varies && !fits(seen, f->hypothesis);
    bool is_loose = f->hypothesis != NO_HYPOTHESIS && hypothesis_at(f->hypothesis).kind->loose;
    return varying >= FEWEST_VARYING && f->group.cause != CAUSE_RACE && !is_loose &&
           f->group.cause != CAUSE_GAMMA_INDEX;
}

/* Faults that show in different cases. */
static void split_by_cases(Investigation *investigation, int finding) {
    for (int splits = 0; splits < MOST_SPLITS && investigation->findings[finding].merged_into < 0;
         splits++) {
        Candidate best = best_for_the_rest(investigation, finding);
        if (best.hypothesis == NO_HYPOTHESIS || !holds_on_other_seeds(investigation, finding, best))
            break;
        move_out(investigation, finding, best.hypothesis);
    }
    if (investigation->findings[finding].merged_into < 0 && hides_a_race(investigation, finding))
        move_out(investigation, finding, NO_HYPOTHESIS);
    const Finding *f = &investigation->findings[finding];
    if (f->merged_into < 0 && f->is_remainder && !f->group.cause)
        choose_cause(investigation, finding);
}

/* A finding of one part's failures, with its own causes; or -1 if that part is never wrong. */
static int look_at_part(Investigation *investigation, int finding, TensorSet part) {
    int own = new_beside(investigation, finding, CAUSE_UNKNOWN, NO_HYPOTHESIS);
    if (own < 0)
        return own;
    investigation->findings[own].part = investigation->part = part;
    for (int64_t i = 0, count = investigation->count; i < count; i++) {
        Observation seen = investigation->observations[i];
        if (seen.finding != finding || seen.record < 0)
            continue;
        seen.failure = failure_in_part(investigation, seen.failure, part);
        seen.finding = own;
        if (seen.failure)
            note_observation(investigation, seen);
    }
    recount(investigation, own);
    choose_cause(investigation, own);
    split_by_cases(investigation, own);
    investigation->part = 0;
    return own;
}

static void drop_observations(Investigation *investigation, int first_finding, int end) {
    for (Observation *seen = investigation->observations;
         seen < investigation->observations + investigation->count; seen++)
        if (seen->finding >= first_finding && seen->finding < end)
            seen->finding = (int)(seen->record = -1);
}

static bool has_exact_cause(const Investigation *investigation, int first_finding) {
    for (int i = first_finding; i < investigation->finding_count; i++) {
        int hypothesis = investigation->findings[i].hypothesis;
        if (hypothesis != NO_HYPOTHESIS && !hypothesis_at(hypothesis).kind->loose)
            return true;
    }
    return false;
}

static bool part_has_cause(const Investigation *investigation, int first_finding, int part,
                           Cause cause) {
    for (const Finding *f = investigation->findings + first_finding;
         f < investigation->findings + investigation->finding_count; f++)
        if (f->merged_into < 0 && f->part == outputs_of_part(part) && f->group.cause == cause)
            return true;
    return false;
}

/* The budget of narrow sums covers rounded intermediates too, so it can take the blame for both. */
static bool has_two_narrowings(const Investigation *investigation, int first_finding) {
    return investigation->run->edition >= SECOND_EDITION &&
           part_has_cause(investigation, first_finding, MAIN_PART, CAUSE_NARROW_INTERMEDIATES) &&
           part_has_cause(investigation, first_finding, SUMMED_PART, CAUSE_NARROW_ACCUMULATOR);
}

/* Faults that show in different outputs of the same cases. One fault can spoil both parts, so they
 * stay apart only if the very values of one of them are accounted for. */
static bool split_by_parts(Investigation *investigation, int finding) {
    int first = (int)investigation->finding_count;
    bool is_unknown = !investigation->findings[finding].group.cause;
    for (int part = 0; part < PART_COUNT; part++)
        look_at_part(investigation, finding, outputs_of_part(part));
    if (!(is_unknown && has_exact_cause(investigation, first)) &&
        !has_two_narrowings(investigation, first)) {
        drop_observations(investigation, first, (int)investigation->finding_count);
        investigation->finding_count = first;
        return false;
    }
    drop_observations(investigation, finding, finding + 1);
    investigation->findings[finding].merged_into = first;
    return true;
}

void split_finding(Investigation *investigation, int finding) {
    const Finding *f = &investigation->findings[finding];
    TensorSet wrong = 0;
    FOR_EACH_OF_FINDING (seen, investigation, finding)
        wrong |= seen->record >= 0 ? seen->failure->wrong : 0;
    bool in_both = (wrong & outputs_of_part(MAIN_PART)) && (wrong & outputs_of_part(SUMMED_PART));
    bool may_be_two = !f->group.cause || (f->group.cause == CAUSE_NARROW_ACCUMULATOR &&
                                          investigation->run->edition >= SECOND_EDITION);
    if (!may_be_two || !in_both || !split_by_parts(investigation, finding))
        split_by_cases(investigation, finding);
}

/* Whether some cause that is known could have had a hand in a failure. */
static bool is_touched(const Investigation *investigation, const Observation *seen) {
    CaseData data;
    bool touched = !case_data_open(&data, &seen->c, investigation->subject->conventions,
                                   &investigation->settings);
    if (!touched)
        generate_inputs(&data);
    touched = touched || !save_forward(&data);
    for (const Finding *f = investigation->findings;
         !touched && f < investigation->findings + investigation->finding_count; f++) {
        const FaultKind *kind =
            f->hypothesis == NO_HYPOTHESIS ? NULL : hypothesis_at(f->hypothesis).kind;
        bool shares_outputs = f->wrong & seen->failure->wrong;
        if (!kind) /* a race or an overrun may give any value */
            touched =
                f->group.cause && f->group.cause != CAUSE_NONFINITE_HANDLING && shares_outputs;
        else if (kind->loose) /* narrow sums can stall, far past any bound */
            touched = fits(seen, f->hypothesis) ||
                      (kind->control == RIGHT_ON_EXACT_SUMS && shares_outputs);
        else
            touched = fits(seen, f->hypothesis) ||
                      !hypothesis_is_harmless(&data, seen->direction, seen->failure->wrong,
                                              f->hypothesis);
    }
    case_data_close(&data);
    return touched;
}

static void split_off_untouched(Investigation *investigation, int finding) {
    enum { MOST_LOOKED_AT = 200 };
    int64_t untouched[MOST_LOOKED_AT];
    int count = 0;
    int looked_at = 0;
    const Finding *f = &investigation->findings[finding];
    FOR_EACH_OF_FINDING (seen, investigation, finding)
        if (seen->record >= 0 && seen->direction == f->group.direction && is_unexplained(f, seen) &&
            seen->failure->score >= GROSS_SCORE && !seen->c.tile &&
            case_view(&seen->c).group_size > 2 && looked_at++ < MOST_LOOKED_AT &&
            !is_touched(investigation, seen))
            untouched[count++] = seen - investigation->observations;
    int to = count < FEWEST_UNRELATED
                 ? -1
                 : new_beside(investigation, finding, CAUSE_UNKNOWN, NO_HYPOTHESIS);
    if (to < 0)
        return;
    for (int i = 0; i < count; i++)
        investigation->observations[untouched[i]].finding = to;
    recount(investigation, to);
    recount(investigation, finding);
}

void split_off_unrelated(Investigation *investigation) {
    for (int i = 0, count = (int)investigation->finding_count; i < count; i++)
        if (investigation->findings[i].merged_into < 0 &&
            investigation->findings[i].hypothesis != NO_HYPOTHESIS)
            split_off_untouched(investigation, i);
}
