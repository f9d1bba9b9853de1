#include "diagnose/faults/sums.h"

#include "base/portable_math.h"

/* A cut is a step of 2, 4, ... 1024 elements, or one of these. */
enum { STEPS = 10, OFF_BY_ONE = STEPS, POWER_OF_TWO, CUTS };
/* A loop that should have strided on may also stop after its first pass. */
static const int64_t PASSES[] = {32, 128, 256, 512, 1024, 2048, 4096};
/* Or it may miss its last block of 2, 4, ... 2048 elements, whether or not that is whole; or have a
 * step of 2048 or 4096. */
enum { LAST_BLOCK = CUTS + COUNT_OF(PASSES), LONG_STEP = LAST_BLOCK + 11, DROPS = LONG_STEP + 2 };

static int64_t power_at_most(int64_t n) {
    return INT64_C(1) << floor_log2(n);
}

static int64_t dropped_by(int cut, int64_t n) {
    if (cut < STEPS)
        return n % (2 << cut);
    if (cut >= LONG_STEP)
        return n % (2048 << (cut - LONG_STEP));
    if (cut >= LAST_BLOCK)
        return MIN(2 << (cut - LAST_BLOCK), n);
    if (cut == OFF_BY_ONE)
        return 1;
    return cut == POWER_OF_TWO ? n - power_at_most(n) : MAX(n - PASSES[cut - CUTS], 0);
}

static int64_t added_by(int cut, int64_t n) {
    if (cut < STEPS)
        return -n & ((2 << cut) - 1);
    return cut == OFF_BY_ONE ? 1 : power_at_most(2 * n - 1) - n;
}

static Text dropped_text(int cut, const char *count, const char *thing, const char *how) {
    if (cut < STEPS)
        return short_text("the last %s %% %d %ss %s", count, 2 << cut, thing, how);
    if (cut >= LONG_STEP)
        return short_text("the last %s %% %d %ss %s", count, 2048 << (cut - LONG_STEP), thing, how);
    if (cut >= LAST_BLOCK)
        return short_text("the last %d %ss %s", 2 << (cut - LAST_BLOCK), thing, how);
    if (cut == OFF_BY_ONE)
        return short_text("the last %s %s", thing, how);
    if (cut == POWER_OF_TWO)
        return short_text("the %ss past the last power of two %s", thing, how);
    return short_text("all but the first %d %ss %s", (int)PASSES[cut - CUTS], thing, how);
}

static Text added_text(int cut, const char *how) {
    if (cut < STEPS)
        return short_text("a group rounded up to a multiple of %d, %s", 2 << cut, how);
    return short_text("a group %s, %s",
                      cut == OFF_BY_ONE ? "one element too long" : "rounded up to a power of two",
                      how);
}

/* A form is place * cuts + cut. Cuts that come to the same amount are the same fault. */
static bool set_amount(Trial *trial, int cuts, int64_t (*amount_of)(int cut, int64_t n),
                       Direction direction) {
    const WrongOutputs *seen = trial->seen;
    trial->amount = amount_of(trial->form % cuts, seen->data->view.group_size);
    trial->key = trial->amount << 8 | trial->form / cuts;
    /* A backward that works out its own statistics would show a fault in them in dx first. */
    bool in_dx = seen->wrong & INPUT_GRADIENTS;
    if (direction == BACKWARD)
        return trial->amount > 0 && in_dx;
    return trial->amount > 0 && sums_statistics(trial) && (seen->direction == FORWARD || in_dx);
}

static const SumSite *site_of(const StageInfo *stage, int form, int cuts) {
    return &stage->kind->sum_sites[form / cuts];
}

static int drops_at(const StageInfo *stage) {
    return stage->kind->sum_site_count * DROPS;
}

static int cuts_at(const StageInfo *stage) {
    return stage->kind->sum_site_count * CUTS;
}

static bool choose_dropped(Trial *trial) {
    return set_amount(trial, DROPS, dropped_by,
                      site_of(trial->stage, trial->form, DROPS)->direction);
}

static bool choose_added(Trial *trial) {
    return set_amount(trial, CUTS, added_by, site_of(trial->stage, trial->form, CUTS)->direction);
}

static double total_without_tail(const Trial *trial, const Group *group, const Terms *terms) {
    return group_sum_of(group, terms, 0, group->size - trial->amount, ONLY_TOTAL).total;
}

static void drop_terms(const Trial *trial, const Group *group, int sum, const Terms *terms,
                       Quotient *mean) {
    if (has_bit(site_of(trial->stage, trial->form, DROPS)->sums, sum))
        mean->total = total_without_tail(trial, group, terms);
}

static Text describe_dropped(Hypothesis h, double fitted) {
    (void)fitted;
    Text how = short_text("missing from %s", site_of(h.stage, h.form, DROPS)->name);
    return dropped_text(h.form % DROPS, "cols", "element", how.text);
}

const FaultKind DROPPED_TERMS = {CAUSE_DROPPED_TAIL,        NORMALIZED_OUTPUTS,
                                 .forms_at = drops_at,      .describe = describe_dropped,
                                 .prepare = choose_dropped, .at.sum = drop_terms};

/* In an op whose sums are not divided, nothing is counted. */
static void add_to_count(const Trial *trial, Quotient *mean, int64_t more) {
    if (!trial_op(trial)->undivided)
        mean->divisor += (double)more;
}

static void pad_divisor(const Trial *trial, const Group *group, int sum, const Terms *terms,
                        Quotient *mean) {
    (void)group, (void)terms;
    if (has_bit(site_of(trial->stage, trial->form, CUTS)->sums, sum))
        add_to_count(trial, mean, trial->amount);
}

static Text describe_padded(Hypothesis h, double fitted) {
    (void)fitted;
    return added_text(
        h.form % CUTS,
        short_text("in the divisor of %s", site_of(h.stage, h.form, CUTS)->name).text);
}

const FaultKind PADDED_DIVISOR = {CAUSE_PADDING_COUNTED,   NORMALIZED_OUTPUTS,
                                  .forms_at = cuts_at,     .describe = describe_padded,
                                  .prepare = choose_added, .at.sum = pad_divisor};

/* The next group's terms are known only for sums over x itself, which come first. */
static int forward_cuts_at(const StageInfo *stage) {
    int sites = 0;
    while (sites < stage->kind->sum_site_count &&
           stage->kind->sum_sites[sites].direction == FORWARD)
        sites++;
    return sites * CUTS;
}

static bool choose_run_on(Trial *trial) {
    return !trial_op(trial)->across_batch && !trial->seen->data->c.tile && choose_added(trial);
}

static void run_on(const Trial *trial, const Group *group, int sum, const Terms *terms,
                   Quotient *mean) {
    const Values *x = &trial->computation.inputs.of[X];
    if (!has_bit(site_of(trial->stage, trial->form, CUTS)->sums, sum))
        return;
    int64_t first = group->slice.first + group->size;
    for (int64_t i = first; i < MIN(first + trial->amount, x->count); i++) {
        double value = values_at(x, i);
        mean->total +=
            sum_of(&(Terms){terms->kind, &value, &value, terms->center}, 0, 1, ONLY_TOTAL).total;
    }
}

static Text describe_run_on(Hypothesis h, double fitted) {
    (void)fitted;
    Text how = short_text("which takes the next group's elements into %s",
                          site_of(h.stage, h.form, CUTS)->name);
    return added_text(h.form % CUTS, how.text);
}

const FaultKind RUNS_PAST_GROUP = {CAUSE_RUNS_PAST_GROUP,       NORMALIZED_OUTPUTS,
                                   .forms_at = forward_cuts_at, .describe = describe_run_on,
                                   .prepare = choose_run_on,    .at.sum = run_on};

/* Ways in which the norm's two statistics go wrong together. Each field is a set of its sums. */
typedef struct {
    const char *text;
    unsigned terms; /* these lose the tail */
    unsigned count; /* these are divided by the length that the loop had */
    unsigned zeros; /* in these, each element that is not really there counts as a zero */
} Moments;
enum {
    OF_MEAN = 1 << SUM_OF_X,
    OF_VARIANCE = 1 << SUM_OF_SQUARES,
    OF_BOTH = OF_MEAN | OF_VARIANCE
};

static const Moments SHORT_MOMENTS[] = {
    {"missing from the mean, the variance and their count", OF_BOTH, OF_BOTH, 0},
    {"missing from the sums of x and x*x", OF_BOTH, 0, OF_VARIANCE},
    {"never merged into the moments", OF_BOTH, OF_MEAN, 0},
    {"missing from the variance and its count", OF_VARIANCE, OF_VARIANCE, 0}};
static const Moments LONG_MOMENTS[] = {
    {"whose zeros are centred and squared into the variance", 0, 0, OF_VARIANCE},
    {"whose zeros count as data", 0, OF_BOTH, OF_VARIANCE}};

static bool choose_short_moments(Trial *trial) {
    return set_amount(trial, DROPS, dropped_by, FORWARD);
}

static bool choose_long_moments(Trial *trial) {
    return set_amount(trial, CUTS, added_by, FORWARD);
}

static void short_moments(const Trial *trial, const Group *group, int sum, const Terms *terms,
                          Quotient *mean) {
    const Moments *how = &SHORT_MOMENTS[trial->form / DROPS];
    if (has_bit(how->terms, sum))
        mean->total = total_without_tail(trial, group, terms);
    if (has_bit(how->zeros, sum))
        mean->total += (double)trial->amount * terms->center * terms->center;
    if (has_bit(how->count, sum) && trial->amount < group->size)
        add_to_count(trial, mean, -trial->amount);
}

static void long_moments(const Trial *trial, const Group *group, int sum, const Terms *terms,
                         Quotient *mean) {
    const Moments *how = &LONG_MOMENTS[trial->form / CUTS];
    (void)group;
    if (has_bit(how->zeros, sum))
        mean->total += (double)trial->amount * terms->center * terms->center;
    if (has_bit(how->count, sum))
        add_to_count(trial, mean, trial->amount);
}

static Text describe_short_moments(Hypothesis h, double fitted) {
    (void)fitted;
    return dropped_text(h.form % DROPS, "cols", "element", SHORT_MOMENTS[h.form / DROPS].text);
}

static Text describe_long_moments(Hypothesis h, double fitted) {
    (void)fitted;
    return added_text(h.form % CUTS, LONG_MOMENTS[h.form / CUTS].text);
}

const FaultKind DROPPED_FROM_MOMENTS = {CAUSE_DROPPED_TAIL,
                                        NORMALIZED_OUTPUTS,
                                        .forms = COUNT_OF(SHORT_MOMENTS) * DROPS,
                                        .describe = describe_short_moments,
                                        .prepare = choose_short_moments,
                                        .at.sum = short_moments};

const FaultKind PADDING_IN_MOMENTS = {CAUSE_PADDING_COUNTED,
                                      NORMALIZED_OUTPUTS,
                                      .forms = COUNT_OF(LONG_MOMENTS) * CUTS,
                                      .describe = describe_long_moments,
                                      .prepare = choose_long_moments,
                                      .at.sum = long_moments};

static bool choose_remainder(Trial *trial) {
    return set_amount(trial, STEPS, dropped_by, FORWARD);
}

static void wrong_remainder(const Trial *trial, Norm *norm) {
    int64_t whole = norm->group.size - trial->amount;
    double rest = trial->form < STEPS ? squares_about(norm, 0, whole, trial->amount)
                                      : 2 * squares_about(norm, norm->mean, whole, trial->amount);
    norm_set_statistics(norm, norm->mean,
                        (squares_about(norm, norm->mean, 0, whole) + rest) / norm->group.divisor);
}

static Text describe_remainder(Hypothesis h, double fitted) {
    (void)fitted;
    return dropped_text(h.form % STEPS, "cols", "element",
                        h.form < STEPS ? "squared without subtracting the mean"
                                       : "counted twice in the variance");
}

const FaultKind WRONG_REMAINDER = {CAUSE_WRONG_REMAINDER,       NORMALIZED_OUTPUTS,
                                   .forms = 2 * STEPS,          .describe = describe_remainder,
                                   .prepare = choose_remainder, .at.statistics = wrong_remainder};

static bool choose_dropped_rows(Trial *trial) {
    trial->key = trial->amount = dropped_by(trial->form, trial->seen->data->view.N);
    return trial->amount > 0 && !trial->seen->data->c.tile;
}

static void dropped_rows(const Trial *trial, Norm *norm) {
    int64_t kept = trial->seen->data->view.N - trial->amount;
    for (int64_t i = 0; i < norm->group.size; i++)
        if (sample_of(&norm->group, i) >= kept)
            norm->dy[i] = 0;
}

static Text describe_dropped_rows(Hypothesis h, double fitted) {
    (void)fitted;
    return dropped_text(h.form, "rows", "row", "missing from the sum");
}

const FaultKind DROPPED_ROWS = {CAUSE_DROPPED_TAIL,
                                PARAMETER_GRADIENTS,
                                .forms = DROPS,
                                .describe = describe_dropped_rows,
                                .prepare = choose_dropped_rows,
                                .at.dx = dropped_rows};
