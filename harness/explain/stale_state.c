#include "explain/stale_state.h"

#include "model/case_id.h"
#include "model/resize_case.h"
#include "model/tidy_case.h"
#include "supervisor/run_sequence.h"

/* Starting a process takes a millisecond, or seconds under a framework, so the search is limited by
 * its tries. A replay lists no more calls than the second. */
enum { MOST_TRIES = 70, MOST_LISTED_CALLS = 48 };

/* A race shows in a first call too, once the case is large enough. This is as large as is quick. */
enum { FIRST_CALLS = 4, MOST_ELEMENTS = 1 << 25, MOST_ELEMENTS_TO_REPEAT = 1 << 14 };

typedef struct {
    Investigation *investigation;
    Direction direction;
    int tries;
    /* The shortest so far. */
    Case c;
    Sequence sequence;
    int repeat;
} Search;

static bool fails_fresh(const Investigation *investigation, Direction direction,
                        const Sequence *sequence, Case c, int repeat, Failure *failure) {
    Settings settings = investigation->settings;
    CaseResult result;
    Error why;
    settings.depth = CALLS_ALONE;
    settings.repeat = repeat;
    c.history = NO_HISTORY;
    case_tidy(&c);
    if (!case_validate(&c, &why) || !subject_admits(investigation->subject, &c, &why) ||
        !try_in_fresh_process(investigation->workers, sequence, &c, &settings, &result))
        return false;
    *failure = result.passes[direction].failure;
    return any_failed(result.passes[direction].outcomes);
}

/* These need a second call of some other kind, and so never show in a first. */
static bool needs_its_check(const Finding *f) {
    Cause cause = f->group.cause;
    return f->blames_forward || cause == CAUSE_WRONG_STREAM || cause == CAUSE_NONDETERMINISTIC ||
           cause == CAUSE_BATCH_DEPENDENT || cause == CAUSE_BIASED_ROUNDING ||
           cause == CAUSE_GRAPH_PATH || cause == CAUSE_WRONG_SECOND_ORDER;
}

/* A long sum that is just past its budget is not what made another case grossly wrong. */
static bool is_slight_beside(const Failure *failure, const Failure *shown) {
    enum { SLIGHT_SCORE = 4 };
    return failure->symptom == SAW_WRONG_VALUE && failure->score < SLIGHT_SCORE &&
           shown->score > PLAINLY_WRONG;
}

bool passes_when_first(Investigation *investigation, int finding) {
    const SubjectRun *run = investigation->run;
    const Finding *f = &investigation->findings[finding];
    const Case *shown = &run->cases[f->group.shown];
    Sequence none = {0};
    Failure failure;
    if (!investigation->workers || needs_its_check(f) || case_elements(shown) > MOST_ELEMENTS ||
        fails_fresh(investigation, f->group.direction, &none, *shown, 1, &failure))
        return false;
    int tried = 0;
    for (int64_t i = investigation->count - 1; i >= 0 && tried < FIRST_CALLS; i--) {
        const Observation *seen = &investigation->observations[i]; /* the largest are last */
        if (seen->finding != finding || seen->record < 0 || &run->cases[seen->record] == shown ||
            case_elements(&seen->c) > MOST_ELEMENTS)
            continue;
        if (fails_fresh(investigation, seen->direction, &none, seen->c, 1, &failure) &&
            !is_slight_beside(&failure, run->records[f->group.shown].failures[f->group.direction]))
            return false;
        tried++;
    }
    return true;
}

/* A race does not fail twice at the same call and the same element. */
static bool are_alike(const Failure *a, const Failure *b) {
    return a->symptom == b->symptom && a->earlier_calls == b->earlier_calls &&
           a->wrong == b->wrong && a->index == b->index;
}

/* Takes the sequence if it fails twice alike. Its cases are copied. */
static bool take(Search *s, Sequence sequence, Case c, int repeat) {
    Failure first;
    Failure second;
    if (s->tries++ >= MOST_TRIES ||
        !fails_fresh(s->investigation, s->direction, &sequence, c, repeat, &first) ||
        (!sequence.count && !sequence.between && !first.earlier_calls) ||
        !fails_fresh(s->investigation, s->direction, &sequence, c, repeat, &second) ||
        !are_alike(&first, &second))
        return false;
    Case *kept = pool_take(s->investigation->pool, sequence.count + 1, sizeof *kept);
    if (!kept)
        return false;
    for (int64_t i = 0; i < sequence.count; i++)
        kept[i] = sequence.before[i];
    if (sequence.between)
        kept[sequence.count] = *sequence.between;
    s->sequence = (Sequence){kept, sequence.count, sequence.between ? &kept[sequence.count] : NULL};
    s->c = c;
    s->c.history = NO_HISTORY;
    case_tidy(&s->c);
    s->repeat = first.earlier_calls + 1;
    return true;
}

static bool take_history(Search *s, Case c, History history) {
    Case other;
    c.history = history;
    case_tidy(&c);
    if (history == MANY_STEPS)
        return take(s, (Sequence){0}, c,
                    case_elements(&c) <= MOST_ELEMENTS_TO_REPEAT ? MANY_CALLS : 4);
    if (!other_call_of(s->investigation->subject, &c, &other))
        return false;
    if (history_is_stacked(history))
        return take(s, (Sequence){.between = &other}, c, 1);
    Case before[MOST_CALLS_BEFORE];
    for (int i = 0; i < calls_before(history); i++)
        before[i] = other;
    if (take(s, (Sequence){before, .count = calls_before(history)}, c, 1))
        return true;
    /* One of the earlier calls may itself be the first to fail, which ends their process. */
    return calls_before(history) > 1 && take(s, (Sequence){0}, other, calls_before(history));
}

/* The same kind of call, small enough to read. */
static Case simplified(const Investigation *investigation, const Case *c) {
    Case small = case_resized_for(investigation->subject, c, 2, 8);
    memset(small.pattern, 0, sizeof small.pattern);
    small.fill = FILL_NORMAL;
    return small;
}

/* Each history is tried on the case as it is, and one that fails on a simpler case too. */
static bool take_any_history(Search *s, const Case *c, History first) {
    for (int i = -2; i < HISTORY_COUNT; i++) {
        const History order[] = {first, MANY_STEPS};
        History history = i < 0 ? order[i + 2] : (History)i;
        bool is_tried =
            history == NO_HISTORY || (i >= 0 && (history == first || history == MANY_STEPS));
        if (is_tried)
            continue;
        /* Only a small case can be repeated very often. */
        bool fails = take_history(s, *c, history);
        if (!fails && history != MANY_STEPS)
            continue;
        Case small = simplified(s->investigation, c);
        Case plain = case_plain(small.op, small.dtype, &small.shape);
        plain.groups = small.groups;
        plain.eps = small.eps;
        if (take_history(s, plain, history) || take_history(s, small, history) || fails)
            return true;
    }
    return false;
}

/* A ring or a counter may wrap only after as many calls as a whole suite makes. */
static bool take_very_many_calls(Search *s, const Case *c) {
    enum { VERY_MANY_CALLS = 20000 };
    s->tries = 0;
    return take(s, (Sequence){0}, simplified(s->investigation, c), VERY_MANY_CALLS);
}

/* Drops stretches of the earlier calls, of half their number and then ever shorter. */
static void shorten(Search *s) {
    Case *rest = pool_take(s->investigation->pool, s->sequence.count, sizeof *rest);
    for (int64_t length = (s->sequence.count + 1) / 2; rest && length > 0 && s->tries < MOST_TRIES;
         length /= 2)
        for (int64_t first = 0; first < s->sequence.count && s->sequence.count > 1;) {
            Sequence shorter = {rest, 0, s->sequence.between};
            for (int64_t i = 0; i < s->sequence.count; i++)
                if (i < first || i >= first + length)
                    rest[shorter.count++] = s->sequence.before[i];
            if (!take(s, shorter, s->c, 1))
                first += length;
        }
}

/* The cases that the same worker had run, and the other calls of their histories. */
static bool take_own_past(Search *s, int64_t record) {
    const SubjectRun *run = s->investigation->run;
    Case *past = pool_take(s->investigation->pool, 2 * record + 2, sizeof *past);
    int64_t count = 0;
    for (int64_t i = 0; past && i <= record; i++) {
        if (run->records[i].process != run->records[record].process)
            continue;
        count += other_call_of(&run->subject, &run->cases[i], &past[count]);
        past[count] = run->cases[i];
        past[count].history = NO_HISTORY;
        count += i < record;
    }
    s->tries = 0;
    return count && (take(s, (Sequence){past + count - 1, .count = 1}, run->cases[record], 1) ||
                     take(s, (Sequence){past, .count = count}, run->cases[record], 1));
}

static const char *describe(const Search *s) {
    const Sequence *sequence = &s->sequence;
    LongText text = {""};
    if (sequence->count > 2)
        APPEND(text.text, "%s earlier cases, from %s on; then ", count_text(sequence->count).text,
               case_id(sequence->before).text);
    for (int64_t i = 0; sequence->count <= 2 && i < sequence->count; i++)
        APPEND(text.text, "%s; then ", case_id(&sequence->before[i]).text);
    APPEND(text.text, "%s", case_id(&s->c).text);
    if (s->repeat > 1)
        APPEND(text.text, ", whose %s is called %s times", DIRECTION_NAMES[s->direction],
               count_text(s->repeat).text);
    if (sequence->between)
        APPEND(text.text, ", with the forward of %s before its backward",
               case_id(sequence->between).text);
    return pool_text(s->investigation->pool, text.text);
}

/* A case that was planned with a history says which one to try. Any other, the earliest, has the
 * shortest past. */
static int64_t record_to_search_from(const Investigation *investigation, int finding) {
    const Finding *f = &investigation->findings[finding];
    int64_t record = -1;
    FOR_EACH_OF_FINDING (seen, investigation, finding)
        if (seen->record >= 0 && seen->direction == f->group.direction &&
            (record < 0 || (seen->c.history && !investigation->run->cases[record].history)))
            record = seen->record;
    return record < 0 ? f->group.shown : record;
}

bool find_sequence(Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    const SubjectRun *run = investigation->run;
    int64_t record = record_to_search_from(investigation, finding);
    const Case *c = &run->cases[record];
    Search s = {investigation, .direction = f->group.direction};
    bool is_given = (run->given.count || run->given.between) && take(&s, run->given, *c, 1);
    if (!is_given && !take_any_history(&s, c, c->history) && !take_own_past(&s, record) &&
        !take_very_many_calls(&s, c))
        return false;
    shorten(&s);
    f->hypothesis = NO_HYPOTHESIS;
    f->explained = f->weighed = 0;
    f->group.cause = CAUSE_STALE_STATE;
    SET_TEXT(f->group.evidence,
             "it is right as the first call of a process, and fails alike each time after others");
    f->group.shown = record;
    f->group.smallest = s.c;
    f->group.repeat = s.repeat > 1 ? s.repeat : 0;
    f->group.sequence = s.sequence.count <= MOST_LISTED_CALLS ? s.sequence : (Sequence){0};
    f->group.sequence_text = describe(&s);
    return true;
}

bool fails_only_when_first(Investigation *investigation, int finding) {
    enum { LATER_CALLS = 32, LATER_CALLS_IF_LARGE = 6 }; /* a race would show again in so many */
    Finding *f = &investigation->findings[finding];
    const Case *c = &investigation->run->cases[f->group.shown];
    Direction direction = f->group.direction;
    int later = case_elements(c) <= MOST_ELEMENTS_TO_REPEAT ? LATER_CALLS : LATER_CALLS_IF_LARGE;
    Sequence none = {0};
    Failure first;
    Failure second;
    if (!investigation->workers || (f->group.cause && !is_chance_race(f)) || needs_its_check(f) ||
        case_elements(c) > MOST_ELEMENTS ||
        fails_fresh(investigation, direction, &(Sequence){c, .count = 1}, *c, later, &first) ||
        !fails_fresh(investigation, direction, &none, *c, 1, &first) ||
        !fails_fresh(investigation, direction, &none, *c, 1, &second) ||
        !are_alike(&first, &second))
        return false;
    f->explained = f->weighed = 0;
    f->group.cause = CAUSE_STALE_STATE;
    f->group.smallest = *c;
    SET_TEXT(f->group.evidence,
             "its first call of a shape is wrong, alike each time, and the later ones are right");
    return true;
}

static bool replay_fails(const Investigation *investigation, const FailureGroup *group,
                         const Case *c) {
    Settings settings = investigation->settings;
    CaseResult result;
    settings.thorough = false;
    settings.repeat = MAX(settings.repeat, group->repeat);
    return try_in_fresh_process(investigation->workers, &group->sequence, c, &settings, &result) &&
           result_verdict(&result) == FAILED;
}

void try_replay(Investigation *investigation, int finding) {
    FailureGroup *group = &investigation->findings[finding].group;
    const SubjectRun *run = investigation->run;
    const Case *shown = &run->cases[group->shown];
    if (group->cause != CAUSE_STALE_STATE)
        group->sequence = run->given;
    /* A run of one case was itself such a try. */
    bool fails = run->count == 1 && case_compare(shown, &group->smallest) == 0 &&
                 group->cause != CAUSE_STALE_STATE;
    if (!fails && investigation->workers) {
        fails = replay_fails(investigation, group, &group->smallest);
        if (!fails && group->cause != CAUSE_STALE_STATE &&
            replay_fails(investigation, group, shown)) {
            group->smallest = *shown;
            fails = true;
        }
    }
    group->replay_repeats = fails && !is_chance_race(&investigation->findings[finding]);
}
