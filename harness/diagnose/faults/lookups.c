/* Faults that fetch the right kind of value from the wrong place. */
#include "diagnose/hypothesis.h"
#include "model/strided_copy.h"

/* An index that wraps round first goes wrong at its period. */
static int64_t first_wrong(const Fit *fit, bool of_groups) {
    const View *v = &fit->problem->view;
    FOR_EACH_TENSOR (tensor, fit->wrong & X_SHAPED_TENSORS) {
        int64_t plane = fit->comparisons->of[tensor].first_wrong / v->S;
        return of_groups ? plane / v->D % v->groups : plane % v->parameters;
    }
    return 0;
}

enum {
    BY_SAMPLE,
    BY_FIRST,
    BY_GROUP,
    WITHIN_GROUP,
    BY_ELEMENT,
    BY_LAST_AXIS,
    BY_NEXT,
    BY_PREVIOUS,
    BY_VECTOR,
    BY_VECTOR_START,
    BY_WRAPPED,
    BY_THREAD,
    THREAD_COUNTS = 6,
    LOOKUPS = BY_THREAD + THREAD_COUNTS
};
enum { OF_GAMMA, OF_BETA, OF_BOTH, TARGETS };

static int64_t looked_up(const Group *g, int lookup, int64_t period, int64_t i) {
    const CaseData *p = g->problem;
    const View *v = &p->view;
    int64_t own = i / v->S % v->D;
    int64_t right = g->param + own;
    const int64_t entries[] = {[BY_SAMPLE] = OPS[p->c.op].across_batch ? i / v->S : g->sample,
                               [BY_FIRST] = 0,
                               [BY_GROUP] = g->param / v->D,
                               [WITHIN_GROUP] = own,
                               [BY_ELEMENT] = slice_index(g->slice, i),
                               [BY_LAST_AXIS] = right % p->c.shape.dims[p->c.shape.rank - 1],
                               [BY_NEXT] = right + 1,
                               [BY_PREVIOUS] = right + v->parameters - 1,
                               [BY_VECTOR] = right / 4,
                               [BY_VECTOR_START] = right / 4 * 4,
                               [BY_WRAPPED] = right % period};
    int64_t entry = lookup < BY_THREAD ? entries[lookup] : right % (32 << (lookup - BY_THREAD));
    return lookup == BY_SAMPLE ? entry : entry % v->parameters;
}

static bool choose_lookup(Fit *fit) {
    static const TensorSet NEEDS[] = {TENSOR(GAMMA), TENSOR(BETA), TENSOR(GAMMA) | TENSOR(BETA)};
    int target = fit->form / LOOKUPS;
    int lookup = fit->form % LOOKUPS;
    fit->amount = MAX(first_wrong(fit, false), 1);
    return !(NEEDS[target] & ~fit->problem->tensors) &&
           (fit->direction == FORWARD || target == OF_GAMMA) &&
           (lookup < BY_THREAD || 32 << (lookup - BY_THREAD) < fit->problem->view.parameters);
}

static void gamma_index(const Fit *fit, Group *g, Step step) {
    const Values *of = fit->problem->inputs.of;
    int target = fit->form / LOOKUPS;
    double unit = fit->problem->conventions & NC_ZERO_CENTERED_GAMMA ? 1 : 0;
    for (int64_t i = 0; step == AFTER_LOAD && i < g->size; i++) {
        int64_t entry = looked_up(g, fit->form % LOOKUPS, fit->amount, i);
        if (entry >= fit->problem->view.parameters) { /* past the end, where anything may be */
            g->gamma[i] = NAN;
            continue;
        }
        if (target != OF_BETA)
            g->gamma[i] = values_at(&of[GAMMA], entry) + unit;
        if (target != OF_GAMMA)
            g->beta[i] = values_at(&of[BETA], entry);
    }
}

static Text describe_lookup(int form, double fitted) {
    static const char *const WHAT[] = {"gamma", "beta", "gamma and beta"};
    static const char *const HOW[] = {"by sample",
                                      "at entry 0 throughout",
                                      "by group instead of by channel",
                                      "by channel within the group, without the group's offset",
                                      "by element instead of by channel",
                                      "by the last axis alone",
                                      "one entry too far on",
                                      "one entry too early",
                                      "by vector, as col / 4",
                                      "at the first entry of each vector of 4",
                                      "by an index that wraps round"};
    (void)fitted;
    int lookup = form % LOOKUPS;
    Text result;
    SET_TEXT(result.text, "%s looked up ", WHAT[form / LOOKUPS]);
    if (lookup < BY_THREAD)
        APPEND(result.text, "%s", HOW[lookup]);
    else
        APPEND(result.text, "by thread, as col %% %d", 32 << (lookup - BY_THREAD));
    return result;
}

const Family GAMMA_INDEX = {CAUSE_GAMMA_INDEX, TARGETS *LOOKUPS, TENSOR(Y) | TENSOR(DX),
                            choose_lookup,     gamma_index,      .describe = describe_lookup};

/* A backward reads gamma up to three times, and the typo may be in any of them. */
enum {
    IN_VARIANCE_TERM = 1,
    IN_MEAN_TERM = 2,
    IN_SUMS = 3,
    IN_LEADING_TERM = 4,
    PLAIN_LOOKUPS = BY_ELEMENT + 1
};

static void gamma_index_in_dx(const Fit *fit, Group *g, Step step) {
    const Values *gamma = &fit->problem->inputs.of[GAMMA];
    int place = fit->form / PLAIN_LOOKUPS + 1;
    double unit = fit->problem->conventions & NC_ZERO_CENTERED_GAMMA ? 1 : 0;
    if (step != AFTER_MEANS || !gamma->data || g->frozen)
        return;
    double *w = place == IN_LEADING_TERM ? g->w : g->dx; /* which is not yet in use */
    for (int64_t i = 0; i < g->size; i++) {
        int64_t entry = looked_up(g, fit->form % PLAIN_LOOKUPS, 1, i);
        w[i] = g->dy[i] * (entry < gamma->count ? values_at(gamma, entry) + unit : NAN);
    }
    if ((place & IN_MEAN_TERM) && g->centered)
        g->mean_w = group_sum(g, w).total / g->n;
    if (place & IN_VARIANCE_TERM)
        g->mean_w_xhat = group_dot(g, w, g->xhat).total / g->n;
}

static Text describe_lookup_in_dx(int form, double fitted) {
    static const char *const WHERE[] = {"the variance term", "the mean term", "its two sums",
                                        "the leading term"};
    Text result = describe_lookup(form % PLAIN_LOOKUPS, fitted);
    APPEND(result.text, ", in %s alone", WHERE[form / PLAIN_LOOKUPS]);
    return result;
}

const Family GAMMA_INDEX_IN_DX = {CAUSE_GAMMA_INDEX, IN_LEADING_TERM *PLAIN_LOOKUPS,
                                  TENSOR(DX),        NULL,
                                  gamma_index_in_dx, .describe = describe_lookup_in_dx};

enum {
    OF_FIRST,
    OF_FIRST_SAMPLE,
    OF_SAMPLE,
    OF_TRANSPOSED,
    OF_NEXT,
    OF_PREVIOUS,
    OF_PAIR,
    OF_FOUR,
    OF_WRAPPED,
    SOURCES
};
enum { BOTH_STATISTICS, MEAN_ALONE, RSTD_ALONE, STATISTIC_CHOICES };

/* One entry of dgamma, if each group took the statistics of its number modulo `period`. */
static double wrapped_dgamma(const Fit *fit, int64_t entry, int64_t period) {
    const CaseData *p = fit->problem;
    const View *v = &p->view;
    double sum = 0;
    for (int64_t term = 0; term < v->N * v->S; term++) {
        int64_t i = (term / v->S * v->parameters + entry) * v->S + term % v->S;
        int64_t source = i / (v->D * v->S) % v->groups % period;
        sum += values_at(&p->inputs.of[DY], i) *
               (values_at(&p->inputs.of[X], i) - fit->means[source]) /
               sqrt(fit->variances[source] + p->c.eps);
    }
    return sum;
}

/* A sum hides where it went wrong, so each period is tried on the last few entries. */
static int64_t period_in_dgamma(const Fit *fit) {
    const View *v = &fit->problem->view;
    int64_t periods = MIN(v->groups, (1 << 19) / (v->N * v->S));
    int64_t best = 0;
    double least = INFINITY;
    for (int64_t period = 1; period < periods; period++) {
        double apart = 0;
        for (int64_t entry = MAX(v->parameters - 4, 0); entry < v->parameters && apart < least;
             entry++)
            apart +=
                fabs(wrapped_dgamma(fit, entry, period) - values_at(&fit->got.of[DGAMMA], entry));
        best = apart < least ? period : best;
        least = MIN(apart, least);
    }
    return best;
}

static bool choose_source(Fit *fit) {
    bool hidden = fit->form == OF_WRAPPED && fit->wrong == TENSOR(DGAMMA);
    int64_t period = hidden ? period_in_dgamma(fit) : first_wrong(fit, true);
    fit->amount = MAX(period, 1);
    return fit->problem->view.groups > 1 && !fit->problem->c.tile &&
           (fit->oracle->group.centered || fit->form / SOURCES == BOTH_STATISTICS);
}

static void stats_index(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_STATISTICS)
        return;
    const View *v = &fit->problem->view;
    const int64_t sources[] = {0,
                               g->index % v->G,
                               g->sample,
                               g->index % v->G * v->N + g->sample,
                               MIN(g->index + 1, v->groups - 1),
                               MAX(g->index - 1, 0),
                               g->index / 2 * 2,
                               g->index / 4 * 4,
                               g->index % fit->amount};
    int64_t source = sources[fit->form % SOURCES] % v->groups;
    int choice = fit->form / SOURCES;
    set_statistics(g, choice == RSTD_ALONE ? g->mean : fit->means[source],
                   choice == MEAN_ALONE ? g->var : fit->variances[source]);
}

static Text describe_source(int form, double fitted) {
    static const char *const WHAT[] = {"statistics", "a mean", "an rstd"};
    static const char *const WHOSE[] = {"the first group",
                                        "the same group of the first sample",
                                        "the entry at the sample's index, without the group",
                                        "the entry with sample and group transposed",
                                        "the next group",
                                        "the previous group",
                                        "the first of each two groups",
                                        "the first of each four groups",
                                        "an earlier group, by an index that wraps round"};
    (void)fitted;
    Text result;
    SET_TEXT(result.text, "%s taken from %s", WHAT[form / SOURCES], WHOSE[form % SOURCES]);
    return result;
}

const Family STATS_INDEX = {CAUSE_STATS_INDEX, STATISTIC_CHOICES *SOURCES,
                            COMPUTED_OUTPUTS,  choose_source,
                            stats_index,       .describe = describe_source};

/* What a tensor's memory holds when it is walked as if it had the other layout. */
static void reinterpret(Fit *fit, TensorId tensor, const Case *assumed, Values *values) {
    const CaseData *p = fit->problem;
    nc_tensor actual = tensor_layout(&p->block, p->conventions, tensor);
    nc_tensor walked = tensor_layout(assumed, p->conventions, tensor);
    void *memory = pool_take(fit->pool, 1, values_bytes(values));
    void *seen = pool_take(fit->pool, 1, values_bytes(values));
    if (!values->data || !memory || !seen)
        return;
    strided_scatter(&actual, DTYPES[values->dtype].size, values->data, memory);
    strided_gather(&walked, DTYPES[values->dtype].size, memory, seen);
    values->data = seen;
}

enum {
    ALL_CONTIGUOUS,
    ALL_AS_X,
    ALL_AS_DY,
    ONE_AS_X,
    ONE_CONTIGUOUS = ONE_AS_X + 3,
    LAYOUT_FORMS = ONE_CONTIGUOUS + 4
};

static bool misread_layout(Fit *fit) {
    static const TensorId ONE[] = {Y, DY, DX, X};
    Case assumed = fit->problem->block;
    TensorSet actual = assumed.channels_last;
    int form = fit->form;
    TensorSet misread =
        form < ONE_AS_X ? X_SHAPED_TENSORS
                        : TENSOR(ONE[form - (form < ONE_CONTIGUOUS ? ONE_AS_X : ONE_CONTIGUOUS)]);
    bool last = form != ALL_CONTIGUOUS && form < ONE_CONTIGUOUS &&
                (actual & TENSOR(form == ALL_AS_DY ? DY : X));
    assumed.channels_last = (actual & ~misread) | (last ? misread : 0);
    TensorSet changed = (assumed.channels_last ^ actual) & fit->problem->tensors;
    FOR_EACH_TENSOR (tensor, changed) {
        reinterpret(fit, tensor, &assumed, &fit->problem->inputs.of[tensor]);
        reinterpret(fit, tensor, &assumed, &fit->got.of[tensor]);
    }
    return changed;
}

const Family LAYOUT_IGNORED = {
    CAUSE_LAYOUT_IGNORED,
    LAYOUT_FORMS,
    ALL_OUTPUTS,
    misread_layout,
    keep_given_statistics,
    TEXTS("channels-last tensors walked as if they were contiguous",
          "every tensor walked in x's layout", "every tensor walked in dy's layout",
          "y walked in x's layout", "dy walked in x's layout", "dx walked in x's layout",
          "y walked as if it were contiguous", "dy walked as if it were contiguous",
          "dx walked as if it were contiguous", "x walked as if it were contiguous")};
