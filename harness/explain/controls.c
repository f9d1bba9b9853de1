#include "explain/controls.h"

#include "diagnose/faults/precision.h"
#include "diagnose/hypotheses.h"
#include "model/emulation_cost.h"
#include "model/patterns.h"

/* Wide groups show a lost term that narrow ones hide, so the largest failures are taken. */
enum { SUBJECTS = 3, MOST_ELEMENTS = 1 << 21, MOST_EMULATION_COST = 1 << 15 };

static const double CONTROL_SECONDS = 3;

/* Among many groups of two or three values, some cancel whatever the data, so for a hypothesis
 * about cancellation only the width counts. */
static int64_t size_for(int hypothesis, const Case *c) {
    bool is_about_data = hypothesis_at(hypothesis).kind->control == RIGHT_ON_MILD_DATA;
    return is_about_data ? case_view(c).group_size : case_elements(c);
}

static bool is_affordable(const Investigation *investigation, const Case *c) {
    return subject_is_emulated(investigation->subject) ? emulation_cost(c) <= MOST_EMULATION_COST
                                                       : case_elements(c) <= MOST_ELEMENTS;
}

/* Copies the cases of the largest failures that fit, and returns how many there are. */
static int largest_fits(const Investigation *investigation, int finding, int hypothesis,
                        Case cases[SUBJECTS]) {
    int count = 0;
    FOR_EACH_OF_FINDING (seen, investigation, finding) {
        if (!set_has(&seen->failure->evidence.fits, hypothesis) ||
            !is_affordable(investigation, &seen->c))
            continue;
        int least = 0;
        for (int i = 1; i < count; i++)
            if (size_for(hypothesis, &cases[i]) < size_for(hypothesis, &cases[least]))
                least = i;
        if (count < SUBJECTS)
            cases[count++] = seen->c;
        else if (size_for(hypothesis, &seen->c) > size_for(hypothesis, &cases[least]))
            cases[least] = seen->c;
    }
    return count;
}

static Case on_plain_data(Case c, Fill fill) {
    memset(c.pattern, 0, sizeof c.pattern);
    c.fill = fill;
    c.history = NO_HISTORY;
    return c;
}

/* The sums that are in doubt then have only small whole terms, or one term. */
static Case with_exact_sums(const Case *like, Direction direction, TensorSet wrong) {
    Case c = on_plain_data(*like, FILL_NORMAL);
    c.tile = 0;
    if (direction == BACKWARD && !(wrong & INPUT_GRADIENTS)) {
        c.pattern[DY] = PATTERN_SPARSE;
        return c;
    }
    c.pattern[X] = PATTERN_SPARSE;
    c.pattern[RESIDUAL] = PATTERN_ZERO;
    c.pattern[DY] = PATTERN_SINGLE;
    return c;
}

static int narrow_intermediates(void) {
    int hypothesis = 0;
    while (hypothesis_at(hypothesis).kind != &NARROW_INTERMEDIATES)
        hypothesis++;
    return hypothesis;
}

/* A kernel with narrow sums may well round its other intermediates too. */
static bool only_rounds_intermediates(const Failure *failure) {
    bool has_products = !(failure->wrong & ~SUMMED_OUTPUTS); /* whose roundings are not replayed */
    return set_has(has_products ? &failure->evidence.fits : &failure->evidence.fits_sharply,
                   narrow_intermediates());
}

/* Other data can overflow or underflow an intermediate, which no rounding accounts for. */
static bool is_within_range(const Case *c) {
    return !case_patterned(c) && (c->fill == FILL_NORMAL || c->fill == FILL_VARIED);
}

/* Errors that rounded intermediates could all account for are no sign of a narrow sum. */
static bool exceeds_intermediates(const Investigation *investigation, int finding) {
    FOR_EACH_OF_FINDING (seen, investigation, finding)
        if (seen->failure->evidence.taken && is_within_range(&seen->c) &&
            !set_has(&seen->failure->evidence.fits, narrow_intermediates()))
            return true;
    return false;
}

static bool is_right_on_exact_sums(Investigation *investigation, int finding, int hypothesis) {
    Direction direction = investigation->findings[finding].group.direction;
    TensorSet wrong = investigation->findings[finding].wrong;
    Case cases[SUBJECTS];
    int right = 0;
    /* Only partial sums of dgamma and dbeta need special data to show. */
    bool shows_on_any_data = !(wrong & ~SUMMED_OUTPUTS);
    for (int i = largest_fits(investigation, finding, hypothesis, cases) - 1; i >= 0; i--) {
        const Observation *seen =
            try_case(investigation, with_exact_sums(&cases[i], direction, wrong), direction);
        if (seen && seen->failure && !only_rounds_intermediates(seen->failure))
            return false;
        right += seen != NULL;
        seen = try_case(investigation, on_plain_data(cases[i], FILL_VARIED), direction);
        shows_on_any_data |= seen && seen->failure;
    }
    return right && shows_on_any_data &&
           (!(wrong & ~SUMMED_OUTPUTS) || exceeds_intermediates(investigation, finding));
}

static bool has_other_known_cause(const Investigation *investigation, const Failure *failure) {
    for (const Finding *f = investigation->findings;
         f < investigation->findings + investigation->finding_count; f++)
        if (f->hypothesis != NO_HYPOTHESIS && !hypothesis_at(f->hypothesis).kind->loose &&
            set_has(&failure->evidence.fits, f->hypothesis))
            return true;
    return false;
}

/* A race beside the hypothesis spoils plain data too, and mostly in the largest cases. */
static bool is_raced(const Finding *finding, const Failure *failure) {
    return finding->group.cause == CAUSE_RACE &&
           (failure->evidence.varies || !failure->evidence.taken);
}

bool needs_hostile_data(Investigation *investigation, int finding, int hypothesis) {
    Direction direction = investigation->findings[finding].group.direction;
    Case cases[SUBJECTS];
    int balance = 0;
    allow_seconds(investigation, CONTROL_SECONDS);
    for (int i = largest_fits(investigation, finding, hypothesis, cases) - 1; i >= 0; i--) {
        const Observation *seen =
            try_case(investigation, on_plain_data(cases[i], FILL_NORMAL), direction);
        if (!seen)
            continue;
        bool has_other_cause =
            seen->failure && (has_other_known_cause(investigation, seen->failure) ||
                              is_raced(&investigation->findings[finding], seen->failure));
        balance += !seen->failure || has_other_cause ? 1 : -1;
    }
    return balance > 0;
}

/* A typo in a formula or a bound shows on ordinary data too. Without that, a variance that has
 * cancelled to nothing would pass for one that has lost its terms, and so would a sum that
 * underflows. */
static bool is_wrong_on_mild_data(Investigation *investigation, int finding, int hypothesis) {
    static const Fill FILLS[] = {FILL_VARIED, FILL_TAIL};
    FOR_EACH_OF_FINDING (seen, investigation, finding)
        if (case_is_mild(&seen->c) && set_has(&seen->failure->evidence.fits, hypothesis))
            return true;
    Direction direction = investigation->findings[finding].group.direction;
    Case cases[SUBJECTS];
    for (int i = largest_fits(investigation, finding, hypothesis, cases) - 1; i >= 0; i--)
        for (int f = 0; f < COUNT_OF(FILLS); f++) {
            const Observation *seen =
                try_case(investigation, on_plain_data(cases[i], FILLS[f]), direction);
            if (seen && seen->failure && set_has(&seen->failure->evidence.fits, hypothesis))
                return true;
        }
    return false;
}

static bool is_wrong_at_large_eps(Investigation *investigation, int finding, int hypothesis) {
    const double large_eps = 0.125;
    Case cases[SUBJECTS];
    if (subject_has_own_eps(investigation->subject) ||
        !largest_fits(investigation, finding, hypothesis, cases))
        return true;
    Case c = on_plain_data(cases[0], FILL_VARIED);
    c.eps = large_eps;
    const Observation *seen =
        try_case(investigation, c, investigation->findings[finding].group.direction);
    return !seen || seen->failure;
}

bool survives_control(Investigation *investigation, int finding, int hypothesis) {
    const FaultKind *kind = hypothesis_at(hypothesis).kind;
    Control control = kind->control;
    allow_seconds(investigation, CONTROL_SECONDS);
    if (!kind->loose && !kind->needs_values)
        return is_wrong_on_mild_data(investigation, finding, hypothesis);
    if (control == WRONG_AT_LARGE_EPS)
        return is_wrong_at_large_eps(investigation, finding, hypothesis);
    if (control == RIGHT_ON_EXACT_SUMS)
        return is_right_on_exact_sums(investigation, finding, hypothesis);
    /* A whole finding has mild data among its failures, which tests the hypothesis as well. */
    if (control == RIGHT_ON_MILD_DATA && investigation->findings[finding].is_remainder)
        return needs_hostile_data(investigation, finding, hypothesis);
    return true;
}
