/* Faults at the end of a loop. Each comes in a form for every way that the work may be cut up. */
#include "diagnose/hypothesis.h"

/* A cut is a step of 2, 4, ... 1024 elements, or one of these. */
enum { STEPS = 10, OFF_BY_ONE = STEPS, POWER_OF_TWO, CUTS };
/* A loop that should have strided on may also stop after its first pass. */
static const int64_t PASSES[] = {32, 128, 256, 512, 1024, 2048, 4096};
enum { DROPS = CUTS + COUNT_OF(PASSES) };

static int64_t power_at_most(int64_t n) {
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)n));
}

static int64_t dropped_by(int cut, int64_t n) {
    return cut < STEPS           ? n % (2 << cut)
           : cut == OFF_BY_ONE   ? 1
           : cut == POWER_OF_TWO ? n - power_at_most(n)
                                 : MAX(n - PASSES[cut - CUTS], 0);
}

static int64_t added_by(int cut, int64_t n) {
    return cut < STEPS         ? -n & ((2 << cut) - 1)
           : cut == OFF_BY_ONE ? 1
                               : power_at_most(2 * n - 1) - n;
}

static Text dropped_text(int cut, const char *count, const char *thing, const char *from) {
    Text result;
    if (cut < STEPS)
        SET_TEXT(result.text, "the last %s %% %d %ss", count, 2 << cut, thing);
    else if (cut == OFF_BY_ONE)
        SET_TEXT(result.text, "the last %s", thing);
    else if (cut == POWER_OF_TWO)
        SET_TEXT(result.text, "the %ss past the last power of two", thing);
    else
        SET_TEXT(result.text, "all but the first %d %ss", (int)PASSES[cut - CUTS], thing);
    APPEND(result.text, " %s", from);
    return result;
}

static Text added_text(int cut, const char *how) {
    Text result;
    if (cut < STEPS)
        SET_TEXT(result.text, "a group rounded up to a multiple of %d, %s", 2 << cut, how);
    else
        SET_TEXT(result.text, "a group %s, %s",
                 cut == OFF_BY_ONE ? "one element too long" : "rounded up to a power of two", how);
    return result;
}

static bool set_amount(Fit *fit, int64_t amount, int place) {
    fit->amount = amount;
    fit->key = amount * 8 + place;
    return amount > 0 && !fit->oracle->group.frozen;
}

static bool choose_dropped(Fit *fit) {
    return set_amount(fit, dropped_by(fit->form % DROPS, fit->problem->view.group_size),
                      fit->form / DROPS);
}

static bool choose_added(Fit *fit) {
    return set_amount(fit, added_by(fit->form % CUTS, fit->problem->view.group_size),
                      fit->form / CUTS);
}

/* A backward that works out its own statistics would show the fault in dx first. */
static bool in_statistics(const Fit *fit) {
    return computes_statistics(fit) && (fit->direction == FORWARD || (fit->wrong & TENSOR(DX)));
}

static bool choose_dropped_statistics(Fit *fit) {
    return in_statistics(fit) && choose_dropped(fit);
}

static bool choose_added_statistics(Fit *fit) {
    return in_statistics(fit) && choose_added(fit);
}

enum {
    FROM_VARIANCE,
    FROM_MEAN,
    FROM_BOTH,
    FROM_BOTH_AND_COUNT,
    FROM_MOMENTS,
    FROM_MERGE,
    FROM_VARIANCE_AND_COUNT,
    PLACES
};

static void dropped_elements(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_STATISTICS)
        return;
    int place = fit->form / DROPS;
    int64_t kept = g->size - fit->amount;
    double counted = kept ? (double)kept : g->n;
    double n = place == FROM_BOTH_AND_COUNT || place == FROM_VARIANCE_AND_COUNT ? counted : g->n;
    double mean = g->mean;
    if (g->centered && place != FROM_VARIANCE && place != FROM_VARIANCE_AND_COUNT)
        mean = group_sum_part(g, g->x, 0, kept).total / (place == FROM_MERGE ? counted : n);
    double var = squares_about(g, mean, 0, place == FROM_MEAN ? g->size : kept) / n;
    if (place == FROM_MOMENTS) /* in a one-pass variance, a missing element counts as a zero */
        var += (double)fit->amount * mean * mean / n;
    set_statistics(g, mean, var);
}

static Text describe_dropped(int form, double fitted) {
    static const char *const FROM[] = {"missing from the variance",
                                       "missing from the mean",
                                       "missing from the mean and the variance",
                                       "missing from the mean, the variance and their count",
                                       "missing from the sums of x and x*x",
                                       "never merged into the moments",
                                       "missing from the variance and its count"};
    (void)fitted;
    return dropped_text(form % DROPS, "cols", "element", FROM[form / DROPS]);
}

const Family DROPPED_ELEMENTS = {CAUSE_DROPPED_TAIL, PLACES *DROPS,
                                 COMPUTED_OUTPUTS,   choose_dropped_statistics,
                                 dropped_elements,   .describe = describe_dropped};

static void dropped_from_dx(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_MEANS)
        return;
    int place = fit->form / DROPS;
    int64_t kept = g->size - fit->amount;
    for (int64_t i = 0; i < g->size; i++)
        g->terms[i] = g->w[i] * g->xhat[i];
    if (place != FROM_MEAN)
        g->mean_w_xhat = group_sum_part(g, g->terms, 0, kept).total / g->n;
    if (place != FROM_VARIANCE && g->centered)
        g->mean_w = group_sum_part(g, g->w, 0, kept).total / g->n;
}

static Text describe_dropped_from_dx(int form, double fitted) {
    static const char *const FROM[] = {"missing from the sum of w * xhat",
                                       "missing from the sum of w",
                                       "missing from both of its sums"};
    (void)fitted;
    return dropped_text(form % DROPS, "cols", "element", FROM[form / DROPS]);
}

const Family DROPPED_FROM_DX = {CAUSE_DROPPED_TAIL, 3 * DROPS,
                                TENSOR(DX),         choose_dropped,
                                dropped_from_dx,    .describe = describe_dropped_from_dx};

static bool choose_dropped_rows(Fit *fit) {
    fit->key = fit->amount = dropped_by(fit->form, fit->problem->view.N);
    return fit->amount > 0 && !fit->problem->c.tile;
}

static void dropped_rows(const Fit *fit, Group *g, Step step) {
    const View *v = &fit->problem->view;
    int64_t kept = v->N - fit->amount;
    int64_t first = OPS[fit->problem->c.op].across_batch ? kept * v->S
                    : g->sample < kept                   ? g->size
                                                         : 0;
    for (int64_t i = first; step == AFTER_DX && i < g->size; i++)
        g->dy[i] = 0;
}

static Text describe_dropped_rows(int form, double fitted) {
    (void)fitted;
    return dropped_text(form, "rows", "row", "missing from the sum");
}

const Family DROPPED_ROWS = {CAUSE_DROPPED_TAIL,  DROPS,        PARAMETER_GRADIENTS,
                             choose_dropped_rows, dropped_rows, .describe = describe_dropped_rows};

enum { ZEROS_CENTERED, ZEROS_AS_DATA, BOTH_DIVISORS, VARIANCE_DIVISOR, MEAN_DIVISOR, PADDINGS };

static void padding_counted(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_STATISTICS)
        return;
    int how = fit->form / CUTS;
    double padding = (double)fit->amount;
    double mean = how == ZEROS_CENTERED || how == VARIANCE_DIVISOR
                      ? g->mean
                      : g->mean * g->n / (g->n + padding);
    double squares =
        squares_about(g, mean, 0, g->size) + (how <= ZEROS_AS_DATA ? padding * mean * mean : 0);
    set_statistics(g, mean,
                   squares / (g->n + (how == ZEROS_CENTERED || how == MEAN_DIVISOR ? 0 : padding)));
}

static Text describe_padding(int form, double fitted) {
    static const char *const HOW[] = {
        "whose zeros are centred and squared into the variance", "whose zeros count as data",
        "in the divisor of the mean and the variance", "in the divisor of the variance",
        "in the divisor of the mean"};
    (void)fitted;
    return added_text(form % CUTS, HOW[form / CUTS]);
}

const Family PADDING_COUNTED = {CAUSE_PADDING_COUNTED, PADDINGS *CUTS,
                                COMPUTED_OUTPUTS,      choose_added_statistics,
                                padding_counted,       .describe = describe_padding};

static void padding_in_dx(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_MEANS)
        return;
    g->mean_w *= g->n / (g->n + (double)fit->amount);
    g->mean_w_xhat *= g->n / (g->n + (double)fit->amount);
}

static Text describe_padding_in_dx(int form, double fitted) {
    (void)fitted;
    return added_text(form, "in the divisor of its two sums");
}

const Family PADDING_IN_DX = {
    CAUSE_PADDING_COUNTED, CUTS,          TENSOR(DX),
    choose_added,          padding_in_dx, .describe = describe_padding_in_dx};

static bool choose_remainder(Fit *fit) {
    int64_t rest = dropped_by(fit->form % STEPS, fit->problem->view.group_size);
    return in_statistics(fit) && set_amount(fit, rest, fit->form / STEPS);
}

static void wrong_remainder(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_STATISTICS)
        return;
    int64_t whole = g->size - fit->amount;
    double rest = fit->form < STEPS ? squares_about(g, 0, whole, fit->amount)
                                    : 2 * squares_about(g, g->mean, whole, fit->amount);
    set_statistics(g, g->mean, (squares_about(g, g->mean, 0, whole) + rest) / g->n);
}

static Text describe_remainder(int form, double fitted) {
    (void)fitted;
    return dropped_text(form % STEPS, "cols", "element",
                        form < STEPS ? "squared without subtracting the mean"
                                     : "counted twice in the variance");
}

const Family WRONG_REMAINDER = {CAUSE_WRONG_REMAINDER, 2 * STEPS,
                                COMPUTED_OUTPUTS,      choose_remainder,
                                wrong_remainder,       .describe = describe_remainder};

static bool choose_run_on(Fit *fit) {
    return !OPS[fit->problem->c.op].across_batch && !fit->problem->c.tile &&
           choose_added_statistics(fit);
}

static void runs_past_group(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_STATISTICS)
        return;
    const Values *x = &fit->problem->inputs.of[X];
    int place = fit->form / CUTS;
    int64_t first = g->slice.first + g->size;
    int64_t end = MIN(first + fit->amount, x->count);
    double mean = g->mean;
    for (int64_t i = first; g->centered && place != FROM_VARIANCE && i < end; i++)
        mean += values_at(x, i) / g->n;
    double squares = squares_about(g, mean, 0, g->size);
    for (int64_t i = first; place != FROM_MEAN && i < end; i++)
        squares += (values_at(x, i) - mean) * (values_at(x, i) - mean);
    set_statistics(g, mean, squares / g->n);
}

static Text describe_run_on(int form, double fitted) {
    static const char *const HOW[] = {"which takes the next group's elements into the variance",
                                      "which takes the next group's elements into the mean",
                                      "which takes the next group's elements into both statistics"};
    (void)fitted;
    return added_text(form % CUTS, HOW[form / CUTS]);
}

const Family RUNS_PAST_GROUP = {CAUSE_RUNS_PAST_GROUP, 3 * CUTS,
                                COMPUTED_OUTPUTS,      choose_run_on,
                                runs_past_group,       .describe = describe_run_on};
