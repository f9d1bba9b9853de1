#include "explain/choose_cause.h"

#include <stdlib.h>

#include "diagnose/hypotheses.h"
#include "explain/controls.h"
#include "model/resize_case.h"

/* Below this many telling failures, more are sought. */
enum { ENOUGH = 24 };

/* And below this many, no loose hypothesis can be named, so the surest source comes first. */
enum { FEWEST = 6 };

/* The share of failures that must fit. A few may differ where a fault meets a NaN or a limit, but a
 * loose hypothesis fits much by vagueness, so next to nothing may contradict it. */
static const double SHARE_TO_FIT = 0.85, SHARE_TO_FIT_LOOSELY = 0.97;

/* The fits that must have had a budget which could have refuted the hypothesis. */
enum { SHARP_FITS = 2, SHARP_LOOSE_FITS = 4 };

/* Of the fits of a kind that can be replayed, the share that must be. Small cases have too few
 * wrong elements to tell. */
static const double SHARE_REPRODUCED = 0.6;

/* A lone case can name a cause from this size on. A vague one needs several groups, and more wrong
 * elements than a stray one or two: a loss of precision is never that rare. */
enum { LONE_ELEMENTS = 16, LONE_GROUPS = 4 };
static const double LONE_WRONG_SHARE = 0.02;

typedef struct {
    int64_t weighed, fits, sharp;
    int64_t mild; /* fits on data that does not cancel */
} Support;

typedef enum { ALL_TELLING, OWN_TELLING, OWN_ANY } Among;

static bool counts(const Observation *seen, int finding, Among among) {
    return seen->finding == finding && seen->failure && seen->failure->evidence.taken &&
           (among == ALL_TELLING || seen->record >= 0) &&
           (among == OWN_ANY || case_is_telling(&seen->c));
}

static Support support(const Investigation *investigation, int finding, int hypothesis,
                       Among among) {
    Support s = {0};
    FOR_EACH_OBSERVATION (seen, investigation)
        if (counts(seen, finding, among)) {
            s.weighed++;
            s.fits += set_has(&seen->failure->evidence.fits, hypothesis);
            s.mild += set_has(&seen->failure->evidence.fits, hypothesis) && case_is_mild(&seen->c);
            s.sharp += set_has(&seen->failure->evidence.fits_sharply, hypothesis);
        }
    return s;
}

static void try_for(Investigation *investigation, int finding, Case c) {
    const Finding *f = &investigation->findings[finding];
    Observation *seen = try_case(investigation, c, f->group.direction);
    if (!seen || !finding_covers(f, seen->failure))
        return;
    for (const Finding *other = f + 1;
         other < investigation->findings + investigation->finding_count; other++)
        if (other->split_from == finding && other->hypothesis != NO_HYPOTHESIS &&
            finding_covers(other, seen->failure))
            return;
    seen->finding = finding;
}

/* Diagnoses the failures that were too large to be done in passing, then tries the first of them on
 * other seeds, and then its neighbours. */
static void seek_more(Investigation *investigation, int finding) {
    static const int64_t WIDTHS[] = {6, 13, 37, 100, 203, 12, 770, 1500};
    static const Fill FILLS[] = {FILL_VARIED, FILL_NORMAL, FILL_TINY, FILL_OFFSET};
    int64_t own = investigation->count;
    Case first = investigation->run->cases[investigation->findings[finding].group.shown];
    allow_seconds(investigation, 1);
    for (int64_t i = 0, tried = 0; i < own && tried < ENOUGH / 2; i++)
        if (investigation->observations[i].finding == finding &&
            !investigation->observations[i].failure->evidence.taken) {
            try_for(investigation, finding, investigation->observations[i].c);
            tried++;
        }
    allow_seconds(investigation, 3);
    for (int round = 1;
         round <= FEWEST && support(investigation, finding, 0, ALL_TELLING).weighed < FEWEST;
         round++) {
        Case c = first;
        c.seed += 2 * ENOUGH + (uint64_t)round;
        try_for(investigation, finding, c);
    }
    View view = case_view(&first);
    allow_seconds(investigation, 1);
    for (int round = 0; round < 2 * ENOUGH && has_time(investigation); round++) {
        int64_t rows = round % 3 == 1 ? 3 + round % 7 : MAX(view.groups, 1) + round % 5;
        int64_t width = round % 3 == 1 ? WIDTHS[round / 3 % COUNT_OF(WIDTHS)]
                                       : view.group_size + (round % 2 ? 0 : 1 + round);
        Case c = round % 3 ? case_resized_for(investigation->subject, &first, rows, width) : first;
        c.fill = round % 2 ? first.fill : FILLS[round / 2 % COUNT_OF(FILLS)];
        c.seed += (uint64_t)round + 1;
        try_for(investigation, finding, c);
    }
}

/* Roundings in a backward come in too many orders to replay, but go with those of its forward. */
static bool forward_is_reproduced(const Investigation *investigation, int hypothesis) {
    for (const Finding *f = investigation->findings;
         f < investigation->findings + investigation->finding_count; f++)
        if (f->group.direction == FORWARD && f->hypothesis == hypothesis)
            return true;
    return false;
}

static bool is_convincing(const Investigation *investigation, int finding, int hypothesis,
                          Support all) {
    Support own = support(investigation, finding, hypothesis, OWN_TELLING);
    own = own.weighed ? own : support(investigation, finding, hypothesis, OWN_ANY);
    const FaultKind *kind = hypothesis_at(hypothesis).kind;
    double share = kind->loose ? SHARE_TO_FIT_LOOSELY : SHARE_TO_FIT;
    int64_t sharp = kind->loose ? SHARP_LOOSE_FITS : SHARP_FITS;
    if (kind->catch_all)
        share = 1;
    /* Most fills do not cancel, so under a third of the fits on them points to something else. */
    if (kind->ignores_data && 3 * all.mild < all.fits)
        return false;
    bool is_sharp = kind->unrefutable || all.sharp >= sharp;
    if (kind->reproduces)
        is_sharp = (is_sharp && (double)all.sharp >= SHARE_REPRODUCED * (double)all.fits) ||
                   forward_is_reproduced(investigation, hypothesis);
    return all.fits >= 2 && is_sharp && (double)all.fits >= share * (double)all.weighed &&
           (double)own.fits >= share * (double)own.weighed;
}

/* The free parameter's commonest value, if it is common enough to be the kernel's own. */
static bool agree_on_parameter(const Investigation *investigation, int finding, int hypothesis,
                               double *value) {
    enum { SAMPLE = 200 };
    double values[SAMPLE];
    int count = 0;
    int most = 0;
    for (const Observation *seen = investigation->observations;
         seen < investigation->observations + investigation->count && count < SAMPLE; seen++)
        if (counts(seen, finding, ALL_TELLING) &&
            set_has(&seen->failure->evidence.fits, hypothesis))
            values[count++] = seen->failure->evidence.fitted;
    for (int i = 0; i < count; i++) {
        int same = 0;
        for (int j = 0; j < count; j++)
            same += values[i] == values[j];
        *value = same > most ? values[i] : *value;
        most = MAX(most, same);
    }
    return 2 * most > count;
}

static int best_hypothesis(Investigation *investigation, int finding, double *fitted) {
    int best = NO_HYPOTHESIS;
    int64_t most = 0;
    for (int h = 0; h < hypothesis_count(); h++) {
        if (best != NO_HYPOTHESIS && hypothesis_at(h).kind->loose)
            break; /* they come last, and only if nothing exact will do */
        Support all = support(investigation, finding, h, ALL_TELLING);
        if (all.fits > most && is_convincing(investigation, finding, h, all) &&
            (!hypothesis_at(h).kind->fitted ||
             agree_on_parameter(investigation, finding, h, fitted)) &&
            survives_control(investigation, finding, h)) {
            best = h;
            most = all.fits;
        }
    }
    return best;
}

/* With no way to run more, one case must do. It names a cause if it has enough elements to rule
 * out chance, and no other cause fits as well. */
static int lone_hypothesis(const Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    const Case *c = &investigation->run->cases[f->group.shown];
    const Evidence *evidence =
        &investigation->run->records[f->group.shown].failures[f->group.direction]->evidence;
    int best = NO_HYPOTHESIS;
    if (!case_is_telling(c) || case_elements(c) < LONE_ELEMENTS)
        return best;
    for (int h = 0; h < hypothesis_count(); h++) {
        const FaultKind *kind = hypothesis_at(h).kind;
        bool vague = kind->loose || kind->fitted;
        if (!set_has(&evidence->fits_sharply, h) || (vague && best != NO_HYPOTHESIS))
            continue;
        if (vague &&
            (case_view(c).groups < LONE_GROUPS || evidence->wrong_share < LONE_WRONG_SHARE))
            continue;
        if (kind->control == RIGHT_ON_EXACT_SUMS) /* which takes more calls */
            continue;
        if (best != NO_HYPOTHESIS && hypothesis_cause(h) != hypothesis_cause(best))
            return NO_HYPOTHESIS;
        best = best == NO_HYPOTHESIS ? h : best;
    }
    f->fitted = evidence->fitted;
    return best;
}

/* Wrong values that change from call to call are a race, unless rounding in another order, by
 * atomic additions in 16 bits say, accounts for them. Such rounding spoils nearly every call. */
static void consider_race(Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    int64_t weighed = 0;
    int64_t varying = 0;
    int64_t sometimes_right = 0;
    int64_t steady_repeats = 0;
    FOR_EACH_OBSERVATION (seen, investigation) {
        if (seen->finding != finding ||
            !(seen->failure->evidence.taken || seen->failure->symptom == SAW_VARYING))
            continue;
        weighed++;
        varying += seen->failure->evidence.varies;
        sometimes_right += seen->failure->evidence.sometimes_right;
        steady_repeats += seen->failure->symptom == SAW_VARYING && !seen->failure->evidence.varies;
    }
    bool rounding = f->hypothesis != NO_HYPOTHESIS && hypothesis_at(f->hypothesis).kind->loose &&
                    2 * sometimes_right <= weighed;
    /* A race shows in one repeated call in ten, at the least.
     * An index that leaves a tensor of the subject's own finds other values each time. */
    bool race =
        varying && 10 * varying >= weighed && !rounding && f->group.cause != CAUSE_GAMMA_INDEX;
    /* Right with NaNs all round, and steadily wrong with numbers: it reads what it should not. */
    bool stale = !race && steady_repeats && 2 * steady_repeats > weighed;
    if (!race && !stale)
        return;
    f->hypothesis = NO_HYPOTHESIS;
    f->group.cause = race ? CAUSE_RACE : CAUSE_UNINITIALIZED_READ;
    f->explained = race ? varying : steady_repeats;
    f->weighed = weighed;
}

bool hypothesis_covers(const Investigation *investigation, int hypothesis, int finding) {
    Support s = support(investigation, finding, hypothesis, ALL_TELLING);
    return s.fits && (double)s.fits >= SHARE_TO_FIT * (double)s.weighed;
}

void choose_cause(Investigation *investigation, int finding) {
    if (support(investigation, finding, 0, ALL_TELLING).weighed < ENOUGH)
        seek_more(investigation, finding);
    Finding *f = &investigation->findings[finding];
    f->hypothesis = !investigation->workers && investigation->run->count == 1
                        ? lone_hypothesis(investigation, finding)
                        : best_hypothesis(investigation, finding, &f->fitted);
    if (f->hypothesis != NO_HYPOTHESIS) {
        Support own = support(investigation, finding, f->hypothesis, OWN_ANY);
        Support shown = own.weighed >= ENOUGH
                            ? own
                            : support(investigation, finding, f->hypothesis, ALL_TELLING);
        f->group.cause = hypothesis_cause(f->hypothesis);
        f->explained = shown.fits;
        f->weighed = shown.weighed;
    }
    consider_race(investigation, finding);
}
