/* Failures start apart, by direction, op and what was seen, and are joined where one bug would
 * account for both. */
#include "diagnose/hypotheses.h"
#include "explain/investigation.h"

static const Case *shown_case(const Investigation *investigation, const Finding *f) {
    return &investigation->run->cases[f->group.shown];
}

static bool starts_alike(const Investigation *investigation, const Finding *f,
                         const Observation *t) {
    Cause cause = direct_cause(t->failure);
    return f->group.direction == t->direction && f->group.cause == cause &&
           f->blames_forward == (t->failure->check == CHECK_CONSISTENCY) &&
           (cause || shown_case(investigation, f)->op == t->c.op);
}

static void place(Investigation *investigation, Observation *t) {
    int at = 0;
    while (at < investigation->finding_count &&
           !starts_alike(investigation, &investigation->findings[at], t))
        at++;
    if (at == investigation->finding_count) {
        Finding *grown = array_grow(investigation->findings, at, &investigation->finding_capacity,
                                    sizeof *grown);
        investigation->pool->exhausted |= !grown;
        if (!grown)
            return;
        investigation->findings = grown;
        investigation->findings[investigation->finding_count++] = (Finding){
            {.shown = t->record, .direction = t->direction, .cause = direct_cause(t->failure)},
            NO_HYPOTHESIS,
            .symptom = t->failure->symptom,
            .blames_forward = t->failure->check == CHECK_CONSISTENCY,
            .merged_into = -1};
    }
    Finding *f = &investigation->findings[at];
    t->finding = at;
    f->group.count++;
    f->wrong |=
        t->failure->wrong | (t->failure->tensor == NO_TENSOR ? 0 : TENSOR(t->failure->tensor));
}

static void merge(Investigation *investigation, int from, int into) {
    Finding *a = &investigation->findings[from];
    Finding *b = &investigation->findings[into];
    a->merged_into = into;
    b->group.count += a->group.count;
    if (a->group.cause == b->group.cause) {
        b->explained += a->explained;
        b->weighed += a->weighed;
    }
    for (int64_t i = 0; i < investigation->count; i++)
        if (investigation->trials[i].finding == from)
            investigation->trials[i].finding = into;
}

/* The number of cases that fail as `a` in one direction and as `b` in the other. */
static int64_t cases_shared(const Investigation *investigation, int a, int b) {
    int64_t shared = 0;
    for (const Observation *t = investigation->trials + 1;
         t < investigation->trials + investigation->count; t++)
        shared +=
            t->record >= 0 && t->record == t[-1].record &&
            ((t->finding == a && t[-1].finding == b) || (t->finding == b && t[-1].finding == a));
    return shared;
}

static bool same_fault(const Finding *a, const Finding *b) {
    if (a->group.cause != b->group.cause || a->blames_forward != b->blames_forward)
        return false;
    if (a->hypothesis != NO_HYPOTHESIS)
        return a->group.direction != b->group.direction || a->hypothesis == b->hypothesis ||
               a->weighed < 50;
    return a->group.cause || (a->group.direction == b->group.direction && (a->wrong & b->wrong));
}

static bool only_on_streams(const Investigation *investigation, int finding) {
    for (const Observation *t = investigation->trials;
         t < investigation->trials + investigation->count; t++)
        if (t->finding == finding && !case_has(&t->c, OPT_STREAM))
            return false;
    return true;
}

/* What work that comes too early or too late looks like. */
static bool suggests_timing(Cause cause) {
    return cause == CAUSE_UNKNOWN || cause == CAUSE_RACE || cause == CAUSE_NONDETERMINISTIC ||
           cause == CAUSE_UNINITIALIZED_READ || cause == CAUSE_UNWRITTEN ||
           cause == CAUSE_ACCUMULATES;
}

/* Whether `a` is what the fault of `b` looks like in other cases. */
static bool is_side_effect(const Investigation *investigation, int from, int into) {
    const Finding *a = &investigation->findings[from];
    const Finding *b = &investigation->findings[into];
    Cause own = a->group.cause;
    Cause other = b->group.cause;
    if (a->blames_forward || b->blames_forward)
        return a->blames_forward && b->group.direction == FORWARD && (b->wrong & TENSOR(Y));
    if (other == CAUSE_WRONG_STREAM && suggests_timing(own) && only_on_streams(investigation, from))
        return true; /* two streams race even when neither is held */
    if (a->hypothesis != NO_HYPOTHESIS && b->hypothesis != NO_HYPOTHESIS) /* in another op */
        return (own == other || (hypothesis_at(a->hypothesis).kind->loose &&
                                 hypothesis_at(b->hypothesis).kind->loose)) &&
               (a->wrong & b->wrong) && hypothesis_covers(investigation, b->hypothesis, from);
    if (own == CAUSE_OVERRUN) /* a wrong index that also leaves its tensor */
        return (other == CAUSE_GAMMA_INDEX &&
                (a->wrong & (TENSOR(GAMMA) | TENSOR(BETA)) || a->symptom == SAW_STRAY_ACCESS ||
                 (a->symptom == SAW_BORDER_READ && (a->wrong & b->wrong)))) ||
               (other == CAUSE_STATS_INDEX && (a->wrong & SAVED_STATISTICS)) ||
               other == CAUSE_RUNS_PAST_GROUP;
    bool same_place = a->group.direction == b->group.direction && (a->wrong & b->wrong);
    if (own == CAUSE_UNWRITTEN) /* adding a gradient of zero leaves the poison as it was */
        return same_place && other == CAUSE_ACCUMULATES;
    if (own == CAUSE_LAYOUT_IGNORED &&
        a->hypothesis == NO_HYPOTHESIS) /* it overruns dense rows too */
        return other == CAUSE_RUNS_PAST_GROUP ||
               (other == CAUSE_OVERRUN && a->group.direction == b->group.direction);
    if (own != CAUSE_UNKNOWN)
        return false;
    if (same_place && other && a->group.count <= b->group.count)
        return true;
    /* A backward that saves no statistics runs the forward's code again. */
    bool recomputes = (investigation->subject->conventions & NC_NO_SAVED_STATS) &&
                      shown_case(investigation, a)->op == shown_case(investigation, b)->op;
    if (a->group.direction == b->group.direction || (!other && a->group.direction == FORWARD))
        return false;
    return (recomputes && a->group.direction == BACKWARD) ||
           (!other && 10 * cases_shared(investigation, from, into) >=
                          8 * MAX(a->group.count, b->group.count));
}

static void join(Investigation *investigation, bool side_effects) {
    for (int from = (int)investigation->finding_count - 1; from >= 0; from--)
        for (int into = 0;
             into < investigation->finding_count && investigation->findings[from].merged_into < 0;
             into++)
            if (into != from && investigation->findings[into].merged_into < 0 &&
                (side_effects ? is_side_effect(investigation, from, into)
                              : into < from && same_fault(&investigation->findings[from],
                                                          &investigation->findings[into])))
                merge(investigation, from, into);
}

void group_failures(Investigation *investigation) {
    for (int64_t i = 0; i < investigation->count; i++)
        place(investigation, &investigation->trials[i]);
    for (int i = 0; i < investigation->finding_count; i++) {
        Finding *f = &investigation->findings[i];
        if (f->group.cause)
            f->explained = f->weighed = f->group.count;
        else if (!f->blames_forward)
            choose_cause(investigation, i);
    }
    join(investigation, false);
    join(investigation, true);
}
