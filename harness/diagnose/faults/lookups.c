#include "diagnose/faults/lookups.h"

/* An index that wraps round first goes wrong at its period. This is the plane of that element. */
static int64_t first_wrong_plane(const WrongOutputs *seen) {
    TensorId tensor = first_tensor(seen->wrong & X_SHAPED_TENSORS);
    return tensor == NO_TENSOR ? 0 : seen->comparisons->of[tensor].first_wrong / seen->data->view.S;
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
    BY_THREAD, /* of 32, and then of each power of two up to 1024 */
    LOOKUPS = BY_THREAD + 6
};

static int threads_of(int lookup) {
    return 32 << (lookup - BY_THREAD);
}

/* Only a lookup by sample can leave the tensor. */
static int64_t looked_up(const Group *group, int lookup, int64_t period, int64_t i, int64_t right) {
    const Shape *shape = &group->data->c.shape;
    const View *v = &group->data->view;
    if (lookup == BY_SAMPLE)
        return sample_of(group, i);
    if (lookup >= BY_THREAD)
        return right % threads_of(lookup);
    const int64_t entries[] = {[BY_FIRST] = 0,
                               [BY_GROUP] = group->param / v->D,
                               [WITHIN_GROUP] = right - group->param,
                               [BY_ELEMENT] = slice_index(group->slice, i),
                               [BY_LAST_AXIS] = right % shape->dims[shape->rank - 1],
                               [BY_NEXT] = right + 1,
                               [BY_PREVIOUS] = right + v->parameters - 1,
                               [BY_VECTOR] = right / 4,
                               [BY_VECTOR_START] = right / 4 * 4,
                               [BY_WRAPPED] = right % period};
    return entries[lookup] % v->parameters;
}

/* The typo is in the index of each operand alone, or of them all. */
static int lookups_at(const StageInfo *stage) {
    int operands = __builtin_popcountll(stage->operands & PARAMETER_TENSORS);
    return (operands > 1 ? operands + 1 : operands) * LOOKUPS;
}

static TensorSet misread_operands(const StageInfo *stage, int form) {
    int skip = form / LOOKUPS;
    FOR_EACH_TENSOR (tensor, stage->operands & PARAMETER_TENSORS)
        if (skip-- == 0)
            return TENSOR(tensor);
    return stage->operands & PARAMETER_TENSORS;
}

static bool choose_lookup(Trial *trial) {
    const CaseData *data = trial->seen->data;
    TensorSet read = data->tensors;
    int lookup = trial->form % LOOKUPS;
    if (trial->seen->direction == BACKWARD && !case_has_any(&data->c, FUSED_STAGES))
        read &= trial->stage->operands_in_backward;
    trial->amount = MAX(first_wrong_plane(trial->seen) % data->view.parameters, 1);
    return !(misread_operands(trial->stage, trial->form) & ~read) &&
           (lookup < BY_THREAD || threads_of(lookup) < data->view.parameters);
}

static int64_t wrong_lookup(const Trial *trial, const Group *group, TensorId operand, int64_t i,
                            int64_t right) {
    if (!(misread_operands(trial->stage, trial->form) & TENSOR(operand)))
        return right;
    return looked_up(group, trial->form % LOOKUPS, trial->amount, i, right);
}

static Text describe_lookup(Hypothesis h, double fitted) {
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
    int lookup = h.form % LOOKUPS;
    LongText what = tensors_text(misread_operands(h.stage, h.form), " and ");
    if (lookup < BY_THREAD)
        return short_text("%s looked up %s", what.text, HOW[lookup]);
    return short_text("%s looked up by thread, as col %% %d", what.text, threads_of(lookup));
}

const FaultKind OPERAND_INDEX = {CAUSE_GAMMA_INDEX,        X_SHAPED_TENSORS &ALL_OUTPUTS,
                                 .forms_at = lookups_at,   .describe = describe_lookup,
                                 .prepare = choose_lookup, .at.lookup = wrong_lookup};

/* A backward reads gamma up to three times, and the typo may be in any of them. */
enum { IN_VARIANCE_TERM, IN_MEAN_TERM, IN_SUMS, IN_LEADING_TERM, PLACES };
enum { PLAIN_LOOKUPS = BY_ELEMENT + 1 };

static bool has_gamma_in_terms(Trial *trial) {
    const CaseData *data = trial->seen->data;
    return data->inputs.of[GAMMA].data && !case_frozen(&data->c);
}

static void gamma_index_in_dx(const Trial *trial, Norm *norm) {
    const Group *group = &norm->group;
    const View *v = &group->data->view;
    const Values *gamma = &trial->computation.inputs.of[GAMMA];
    int place = trial->form / PLAIN_LOOKUPS;
    double *w = place == IN_LEADING_TERM ? norm->w : norm->terms;
    for (int64_t i = 0; i < group->size; i++) {
        int64_t entry =
            looked_up(group, trial->form % PLAIN_LOOKUPS, 1, i, group->param + i / v->S % v->D);
        w[i] = norm->dy[i] *
               (entry < gamma->count ? values_at(gamma, entry) + norm->gamma_offset : NAN);
    }
    if ((place == IN_MEAN_TERM || place == IN_SUMS) && norm->centered)
        norm->mean_w = group_total(group, w, NULL) / group->divisor;
    if (place == IN_VARIANCE_TERM || place == IN_SUMS)
        norm->mean_w_xhat = group_total(group, w, norm->xhat) / group->divisor;
}

static Text describe_lookup_in_dx(Hypothesis h, double fitted) {
    static const char *const WHERE[PLACES] = {"the variance term", "the mean term", "its two sums",
                                              "the leading term"};
    Text lookup = describe_lookup((Hypothesis){h.kind, h.stage, h.form % PLAIN_LOOKUPS}, fitted);
    return short_text("%s, in %s alone", lookup.text, WHERE[h.form / PLAIN_LOOKUPS]);
}

const FaultKind GAMMA_INDEX_IN_DX = {CAUSE_GAMMA_INDEX,
                                     INPUT_GRADIENTS,
                                     .forms = PLACES * PLAIN_LOOKUPS,
                                     .describe = describe_lookup_in_dx,
                                     .prepare = has_gamma_in_terms,
                                     .at.means = gamma_index_in_dx};

enum { OF_WRAPPED = 8, SOURCES };
enum { BOTH_STATISTICS, MEAN_ALONE, RSTD_ALONE, STATISTIC_CHOICES };

/* One entry of dgamma, if each group took the statistics of its number modulo `period`. */
static double wrapped_dgamma(const WrongOutputs *seen, int64_t entry, int64_t period) {
    const CaseData *data = seen->data;
    const View *v = &data->view;
    double sum = 0;
    for (int64_t term = 0; term < v->N * v->S; term++) {
        int64_t i = (term / v->S * v->parameters + entry) * v->S + term % v->S;
        int64_t source = i / (v->D * v->S) % v->groups % period;
        sum += values_at(&data->inputs.of[DY], i) *
               (values_at(&data->inputs.of[X], i) - seen->means[source]) /
               sqrt(seen->variances[source] + data->c.eps);
    }
    return sum;
}

/* A sum hides where it went wrong, so each period is tried on the last few entries. */
static int64_t period_in_dgamma(const WrongOutputs *seen) {
    enum { ENTRIES = 4, MOST_TERMS = 1 << 19 }; /* some milliseconds' work */
    const View *v = &seen->data->view;
    int64_t periods = MIN(v->groups, MOST_TERMS / (v->N * v->S));
    int64_t best = 0;
    double least = INFINITY;
    for (int64_t period = 1; period < periods; period++) {
        double apart = 0;
        for (int64_t entry = MAX(v->parameters - ENTRIES, 0);
             entry < v->parameters && apart < least; entry++)
            apart += fabs(wrapped_dgamma(seen, entry, period) -
                          values_at(&seen->got->of[DGAMMA], entry));
        if (apart < least)
            best = period;
        least = MIN(apart, least);
    }
    return best;
}

static bool choose_source(Trial *trial) {
    const WrongOutputs *seen = trial->seen;
    const View *v = &seen->data->view;
    bool hidden = trial->form == OF_WRAPPED && seen->wrong == TENSOR(DGAMMA);
    int64_t period = hidden ? period_in_dgamma(seen) : first_wrong_plane(seen) / v->D % v->groups;
    trial->amount = MAX(period, 1);
    return v->groups > 1 && !seen->data->c.tile &&
           (trial_op(trial)->centered || trial->form / SOURCES == BOTH_STATISTICS);
}

static void stats_index(const Trial *trial, Norm *norm) {
    const WrongOutputs *seen = trial->seen;
    const View *v = &seen->data->view;
    int64_t index = norm->group.index;
    int64_t sample = norm->group.sample;
    const int64_t sources[SOURCES] = {0,
                                      index % v->G,
                                      sample,
                                      index % v->G * v->N + sample,
                                      MIN(index + 1, v->groups - 1),
                                      MAX(index - 1, 0),
                                      index / 2 * 2,
                                      index / 4 * 4,
                                      index % trial->amount};
    int64_t source = sources[trial->form % SOURCES] % v->groups;
    int choice = trial->form / SOURCES;
    norm_set_statistics(norm, choice == RSTD_ALONE ? norm->mean : seen->means[source],
                        choice == MEAN_ALONE ? norm->var : seen->variances[source]);
}

static Text describe_source(Hypothesis h, double fitted) {
    static const char *const WHAT[] = {"statistics", "a mean", "an rstd"};
    static const char *const WHOSE[SOURCES] = {"the first group",
                                               "the same group of the first sample",
                                               "the entry at the sample's index, without the group",
                                               "the entry with sample and group transposed",
                                               "the next group",
                                               "the previous group",
                                               "the first of each two groups",
                                               "the first of each four groups",
                                               "an earlier group, by an index that wraps round"};
    (void)fitted;
    return short_text("%s taken from %s", WHAT[h.form / SOURCES], WHOSE[h.form % SOURCES]);
}

const FaultKind STATS_INDEX = {
    CAUSE_STATS_INDEX,           NORMALIZED_OUTPUTS,       .forms = STATISTIC_CHOICES * SOURCES,
    .describe = describe_source, .prepare = choose_source, .at.statistics = stats_index};
