/* Failures start apart, by direction, op and what was seen, and are joined where one bug would
 * account for both. */
#include "diagnose/diagnose.h"
#include "explain/lab.h"

static const Case *shown_case(const Lab *lab, const Finding *f) {
    return &lab->run->cases[f->group.shown];
}

static bool starts_alike(const Lab *lab, const Finding *f, const Trialled *t) {
    Cause cause = direct_cause(t->failure);
    return f->group.direction == t->direction && f->group.cause == cause &&
           f->blames_forward == (t->failure->check == CHECK_CONSISTENCY) &&
           (cause || shown_case(lab, f)->op == t->c.op);
}

static void place(Lab *lab, Trialled *t) {
    int at = 0;
    while (at < lab->finding_count && !starts_alike(lab, &lab->findings[at], t))
        at++;
    if (at == lab->finding_count) {
        Finding *grown = array_grow(lab->findings, at, &lab->finding_capacity, sizeof *grown);
        lab->pool->exhausted |= !grown;
        if (!grown)
            return;
        lab->findings = grown;
        lab->findings[lab->finding_count++] = (Finding){
            {.shown = t->record, .direction = t->direction, .cause = direct_cause(t->failure)},
            NO_HYPOTHESIS,
            .symptom = t->failure->symptom,
            .blames_forward = t->failure->check == CHECK_CONSISTENCY,
            .merged_into = -1};
    }
    Finding *f = &lab->findings[at];
    t->finding = at;
    f->group.count++;
    f->wrong |= t->failure->wrong | (t->failure->role == NO_ROLE ? 0 : ROLE(t->failure->role));
}

static void merge(Lab *lab, int from, int into) {
    Finding *a = &lab->findings[from];
    Finding *b = &lab->findings[into];
    a->merged_into = into;
    b->group.count += a->group.count;
    if (a->group.cause == b->group.cause) {
        b->explained += a->explained;
        b->weighed += a->weighed;
    }
    for (int64_t i = 0; i < lab->count; i++)
        if (lab->trials[i].finding == from)
            lab->trials[i].finding = into;
}

/* The number of cases that fail as `a` in one direction and as `b` in the other. */
static int64_t cases_shared(const Lab *lab, int a, int b) {
    int64_t shared = 0;
    for (const Trialled *t = lab->trials + 1; t < lab->trials + lab->count; t++)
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

static bool only_on_streams(const Lab *lab, int finding) {
    for (const Trialled *t = lab->trials; t < lab->trials + lab->count; t++)
        if (t->finding == finding && !(t->c.options & OPT_STREAM))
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
static bool is_side_effect(const Lab *lab, int from, int into) {
    const Finding *a = &lab->findings[from];
    const Finding *b = &lab->findings[into];
    Cause own = a->group.cause;
    Cause other = b->group.cause;
    if (a->blames_forward || b->blames_forward)
        return a->blames_forward && b->group.direction == FORWARD && (b->wrong & ROLE(Y));
    if (other == CAUSE_WRONG_STREAM && suggests_timing(own) && only_on_streams(lab, from))
        return true; /* two streams race even when neither is held */
    if (a->hypothesis != NO_HYPOTHESIS && b->hypothesis != NO_HYPOTHESIS) /* in another op */
        return (own == other ||
                (hypothesis_is_loose(a->hypothesis) && hypothesis_is_loose(b->hypothesis))) &&
               (a->wrong & b->wrong) && hypothesis_covers(lab, b->hypothesis, from);
    if (own == CAUSE_OVERRUN) /* a wrong index that also leaves its tensor */
        return (other == CAUSE_GAMMA_INDEX &&
                (a->wrong & (ROLE(GAMMA) | ROLE(BETA)) || a->symptom == SAW_STRAY_ACCESS ||
                 (a->symptom == SAW_BORDER_READ && (a->wrong & b->wrong)))) ||
               (other == CAUSE_STATS_INDEX && (a->wrong & SAVED_ROLES)) ||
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
    bool recomputes = (lab->subject->conventions & NC_NO_SAVED_STATS) &&
                      shown_case(lab, a)->op == shown_case(lab, b)->op;
    if (a->group.direction == b->group.direction || (!other && a->group.direction == FORWARD))
        return false;
    return (recomputes && a->group.direction == BACKWARD) ||
           (!other &&
            10 * cases_shared(lab, from, into) >= 8 * MAX(a->group.count, b->group.count));
}

static void join(Lab *lab, bool side_effects) {
    for (int from = (int)lab->finding_count - 1; from >= 0; from--)
        for (int into = 0; into < lab->finding_count && lab->findings[from].merged_into < 0; into++)
            if (into != from && lab->findings[into].merged_into < 0 &&
                (side_effects
                     ? is_side_effect(lab, from, into)
                     : into < from && same_fault(&lab->findings[from], &lab->findings[into])))
                merge(lab, from, into);
}

void sort_failures(Lab *lab) {
    for (int64_t i = 0; i < lab->count; i++)
        place(lab, &lab->trials[i]);
    for (int i = 0; i < lab->finding_count; i++) {
        Finding *f = &lab->findings[i];
        if (f->group.cause)
            f->explained = f->weighed = f->group.count;
        else if (!f->blames_forward)
            weigh_hypotheses(lab, i);
    }
    join(lab, false);
    join(lab, true);
}
