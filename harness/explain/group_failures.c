#include "explain/group_failures.h"

#include "diagnose/hypotheses.h"
#include "explain/choose_cause.h"
#include "explain/split_findings.h"

static const Case *shown_case(const Investigation *investigation, const Finding *f) {
    return &investigation->run->cases[f->group.shown];
}

static bool starts_alike(const Investigation *investigation, const Finding *f,
                         const Observation *seen) {
    Cause cause = direct_cause(seen->failure);
    return f->group.direction == seen->direction && f->group.cause == cause &&
           f->site == seen->failure->site &&
           f->blames_forward == (seen->failure->check == CHECK_CONSISTENCY) &&
           (cause || shown_case(investigation, f)->op == seen->c.op);
}

static void place(Investigation *investigation, Observation *seen) {
    int at = 0;
    while (at < investigation->finding_count &&
           !starts_alike(investigation, &investigation->findings[at], seen))
        at++;
    Finding fresh = {
        {.shown = seen->record, .direction = seen->direction, .cause = direct_cause(seen->failure)},
        NO_HYPOTHESIS,
        .symptom = seen->failure->symptom,
        .site = seen->failure->site,
        .blames_forward = seen->failure->check == CHECK_CONSISTENCY,
        .merged_into = -1,
        .split_from = -1};
    if (at == investigation->finding_count && add_finding(investigation, fresh) < 0)
        return;
    Finding *f = &investigation->findings[at];
    seen->finding = at;
    f->group.count++;
    f->wrong |= seen->failure->wrong |
                (seen->failure->tensor == NO_TENSOR ? 0 : TENSOR(seen->failure->tensor));
}

/* The number of cases that fail as `a` in one direction and as `b` in the other. */
static int64_t cases_shared(const Investigation *investigation, int a, int b) {
    int64_t shared = 0;
    for (const Observation *seen = investigation->observations + 1;
         seen < investigation->observations + investigation->count; seen++)
        shared += seen->record >= 0 && seen->record == seen[-1].record &&
                  ((seen->finding == a && seen[-1].finding == b) ||
                   (seen->finding == b && seen[-1].finding == a));
    return shared;
}

static bool is_same_fault(const Investigation *investigation, int from, int into) {
    /* Fewer failures than this may favour another form of the same fault by chance. */
    enum { ENOUGH_TO_DIFFER = 50 };
    const Finding *a = &investigation->findings[from];
    const Finding *b = &investigation->findings[into];
    if (into > from || a->group.cause != b->group.cause || a->site != b->site ||
        a->blames_forward != b->blames_forward)
        return false;
    if (a->hypothesis != NO_HYPOTHESIS)
        return a->group.direction != b->group.direction || a->hypothesis == b->hypothesis ||
               a->weighed < ENOUGH_TO_DIFFER || a->split_from >= 0 || b->split_from >= 0;
    return a->group.cause || (a->group.direction == b->group.direction && (a->wrong & b->wrong));
}

static bool only_on_streams(const Investigation *investigation, int finding) {
    FOR_EACH_OBSERVATION (seen, investigation)
        if (seen->finding == finding && !case_has(&seen->c, OPT_STREAM))
            return false;
    return true;
}

/* What work that comes too early or too late looks like. */
static bool suggests_timing(Cause cause) {
    return cause == CAUSE_UNKNOWN || cause == CAUSE_RACE || cause == CAUSE_NONDETERMINISTIC ||
           cause == CAUSE_UNINITIALIZED_READ || cause == CAUSE_UNWRITTEN ||
           cause == CAUSE_ACCUMULATES;
}

/* A wrong index that gives wrong values in some cases leaves its tensor in others. */
static bool overrun_follows_from(const Finding *overrun, const Finding *other) {
    switch (other->group.cause) {
    case CAUSE_GAMMA_INDEX:
        return (overrun->wrong & GAMMA_AND_BETA) || overrun->symptom == SAW_STRAY_ACCESS ||
               (overrun->symptom == SAW_BORDER_READ && (overrun->wrong & other->wrong));
    case CAUSE_STATS_INDEX:
        return overrun->wrong & SAVED_STATISTICS;
    default:
        return other->group.cause == CAUSE_RUNS_PAST_GROUP;
    }
}

/* One fault can fit another form of its kind, or another loose hypothesis, in another op. */
static bool hypothesis_follows_from(const Investigation *investigation, int from,
                                    const Finding *b) {
    const Finding *a = &investigation->findings[from];
    bool both_loose =
        hypothesis_at(a->hypothesis).kind->loose && hypothesis_at(b->hypothesis).kind->loose;
    /* Where x is small, y is about beta, and a rounding of the one looks like that of the other. */
    bool is_one_rounding =
        a->group.cause == CAUSE_NARROWED_TENSOR && b->group.cause == CAUSE_NARROW_INTERMEDIATES;
    return (a->group.cause == b->group.cause || both_loose || is_one_rounding) &&
           (a->wrong & b->wrong) && hypothesis_covers(investigation, b->hypothesis, from);
}

/* Failures with no cause join a group of the same outputs that is larger or whose hypothesis they
 * fit, or one of the other direction. */
static bool unknown_follows_from(const Investigation *investigation, int from, int into) {
    /* Two unknowns are one fault if this share of their cases fail both ways. */
    const double shared_cases = 0.8;
    const Finding *a = &investigation->findings[from];
    const Finding *b = &investigation->findings[into];
    bool known = b->group.cause != CAUSE_UNKNOWN && b->group.cause != CAUSE_NONFINITE_HANDLING;
    if (a->group.direction == b->group.direction) {
        if (!known || !(a->wrong & b->wrong))
            return false;
        if (a->group.count <= b->group.count || (a->is_remainder && b->split_from == from))
            return true;
        return b->hypothesis != NO_HYPOTHESIS &&
               hypothesis_covers(investigation, b->hypothesis, from);
    }
    if (a->group.direction == FORWARD)
        return false;
    /* A backward that saves no statistics runs the forward's code again. */
    if ((investigation->subject->conventions & NC_NO_SAVED_STATS) &&
        shown_case(investigation, a)->op == shown_case(investigation, b)->op)
        return true;
    return !known && (double)cases_shared(investigation, from, into) >=
                         shared_cases * (double)MAX(a->group.count, b->group.count);
}

/* Whether one finding is what the fault of another looks like in other cases. */
static bool is_side_effect(const Investigation *investigation, int from, int into) {
    const Finding *a = &investigation->findings[from];
    const Finding *b = &investigation->findings[into];
    Cause other = b->group.cause;
    bool same_direction = a->group.direction == b->group.direction;
    if (a->blames_forward || b->blames_forward)
        return a->blames_forward && b->group.direction == FORWARD && (b->wrong & TENSOR(Y));
    if (other == CAUSE_WRONG_STREAM && suggests_timing(a->group.cause) &&
        only_on_streams(investigation, from))
        return true; /* two streams race even when neither is held */
    if (a->hypothesis != NO_HYPOTHESIS)
        return b->hypothesis != NO_HYPOTHESIS && hypothesis_follows_from(investigation, from, b);
    switch (a->group.cause) {
    case CAUSE_OVERRUN:
        return overrun_follows_from(a, b);
    case CAUSE_UNWRITTEN: /* adding a gradient of zero leaves the poison as it was */
        return other == CAUSE_ACCUMULATES && same_direction && (a->wrong & b->wrong);
    case CAUSE_LAYOUT_IGNORED: /* what enters a gap between rows overruns dense rows too */
        return other == CAUSE_RUNS_PAST_GROUP || (other == CAUSE_OVERRUN && same_direction);
    case CAUSE_NONFINITE_HANDLING: /* most faults also lose a NaN, or carry it too far */
        return !a->stands_alone &&
               (same_direction ? (a->wrong & b->wrong) != 0 : b->hypothesis != NO_HYPOTHESIS);
    case CAUSE_UNKNOWN:
        return unknown_follows_from(investigation, from, into);
    default:
        return false;
    }
}

/* Merges each finding, from the last, into the first that it `belongs` to. */
static void join(Investigation *investigation, bool (*belongs)(const Investigation *, int, int)) {
    for (int from = (int)investigation->finding_count - 1; from >= 0; from--)
        for (int into = 0; into < investigation->finding_count; into++) {
            bool both_stand = investigation->findings[from].merged_into < 0 &&
                              investigation->findings[into].merged_into < 0;
            if (into != from && both_stand && belongs(investigation, from, into))
                merge_findings(investigation, from, into);
        }
}

/* Whether most of some failures pass once every input is finite. */
static bool needs_nonfinite_input(Investigation *investigation, int finding) {
    enum { TRIES = 5 };
    int balance = 0;
    allow_seconds(investigation, 1);
    for (int64_t i = 0, own = investigation->count, tries = 0; i < own && tries < TRIES; i++) {
        Observation seen = investigation->observations[i];
        if (seen.finding != finding)
            continue;
        balance += passes_without_patterns(investigation, seen.c, seen.direction) ? 1 : -1;
        tries++;
    }
    return balance > 0;
}

static void find_causes(Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    if (f->group.cause == CAUSE_NONFINITE_HANDLING)
        f->stands_alone = needs_nonfinite_input(investigation, finding);
    if (f->group.cause) {
        f->explained = f->weighed = f->group.count;
    } else if (!f->blames_forward) {
        choose_cause(investigation, finding);
        split_finding(investigation, finding);
    }
}

void group_failures(Investigation *investigation) {
    for (int64_t i = 0; i < investigation->count; i++)
        place(investigation, &investigation->observations[i]);
    int placed = (int)investigation->finding_count;
    for (Direction d = 0; d < DIRECTION_COUNT; d++) /* a forward's cause can bear on a backward's */
        for (int i = 0; i < placed; i++)
            if (investigation->findings[i].group.direction == d)
                find_causes(investigation, i);
    join(investigation, is_same_fault);
    join(investigation, is_side_effect);
    split_off_unrelated(investigation);
}
