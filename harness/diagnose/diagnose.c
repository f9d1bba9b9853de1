#include "diagnose/diagnose.h"

#include "diagnose/hypothesis.h"
#include "oracle/stages/normalize.h"

/* Where two explain the same failures, the earlier one is named. */
static const Family *const FAMILIES[] = {&OVERWRITES,
                                         &LAYOUT_IGNORED,
                                         &UNBIASED_VARIANCE,
                                         &BIASED_RUNNING_VARIANCE,
                                         &EPS_OUTSIDE_ROOT,
                                         &WRONG_EPS,
                                         &WRONG_CENTERING,
                                         &WRONG_STATISTIC,
                                         &WRONG_DIVISOR,
                                         &WRONG_ROOT,
                                         &WRONG_MOMENTUM,
                                         &RESIDUAL_IGNORED,
                                         &MISSING_DX_TERM,
                                         &EXTRA_DX_TERM,
                                         &WRONG_DX_TERM,
                                         &WRONG_DGAMMA_TERM,
                                         &WRONG_AFFINE,
                                         &BATCH_NOT_SUMMED,
                                         &GAMMA_INDEX,
                                         &GAMMA_INDEX_IN_DX,
                                         &STATS_INDEX,
                                         &DROPPED_ELEMENTS,
                                         &DROPPED_FROM_DX,
                                         &DROPPED_ROWS,
                                         &PADDING_COUNTED,
                                         &PADDING_IN_DX,
                                         &WRONG_REMAINDER,
                                         &RUNS_PAST_GROUP,
                                         &TRUNCATING_STORE,
                                         &FITTED_EPS,
                                         &INTERMEDIATE_OVERFLOW,
                                         &TRUNCATING_IN_PART,
                                         &ONE_PASS_VARIANCE,
                                         &NARROW_INTERMEDIATES,
                                         &NARROW_ACCUMULATOR,
                                         &NARROW_PARTIAL_SUMS};

int hypothesis_count(void) {
    int count = 0;
    for (int i = 0; i < COUNT_OF(FAMILIES); i++)
        count += FAMILIES[i]->forms;
    return count;
}

const Family *hypothesis_family(int hypothesis, int *form) {
    int i = 0;
    for (*form = hypothesis; *form >= FAMILIES[i]->forms; i++)
        *form -= FAMILIES[i]->forms;
    return FAMILIES[i];
}

Cause hypothesis_cause(int hypothesis) {
    int form = 0;
    return hypothesis_family(hypothesis, &form)->cause;
}

bool hypothesis_is_loose(int hypothesis) {
    int form = 0;
    return hypothesis_family(hypothesis, &form)->loose;
}

bool hypothesis_is_fitted(int hypothesis) {
    int form = 0;
    return hypothesis_family(hypothesis, &form) == &FITTED_EPS;
}

Text hypothesis_text(int hypothesis, double fitted) {
    int form = 0;
    const Family *family = hypothesis_family(hypothesis, &form);
    if (family->describe)
        return family->describe(form, fitted);
    Text result;
    SET_TEXT(result.text, "%s", family->texts[form]);
    return result;
}

bool computes_statistics(const Fit *fit) {
    return fit->direction == FORWARD || !fit->problem->inputs.of[RSTD].data;
}

void set_statistics(Group *g, double mean, double var) {
    g->mean = mean;
    g->var = var;
    g->rstd = 1 / sqrt(var + g->eps);
}

void keep_given_statistics(const Fit *fit, Group *g, Step step) {
    if (step == AFTER_STATISTICS && !computes_statistics(fit))
        set_statistics(g, fit->means[g->index], fit->variances[g->index]);
}

double squares_about(const Group *g, double about, int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; i++)
        g->terms[i] = (g->x[i] - about) * (g->x[i] - about);
    return group_sum_part(g, g->terms, first, count).total;
}

typedef struct {
    const Family *family;
    const Fit *fit;
    double *value, *budget; /* room for adjusted ones */
    Comparisons comparisons;
} Attempt;

static void apply(void *context, Group *g, Step step) {
    const Attempt *attempt = context;
    if (attempt->family->apply)
        attempt->family->apply(attempt->fit, g, step);
}

/* A variant has a budget of its own, which may be wider. An exact hypothesis that expects the right
 * value at the worst element could fit by that alone. */
static bool leaves_worst_alone(const Attempt *a, const Expected *expected) {
    const Comparison *worst = &a->fit->comparisons->of[expected->tensor];
    if (a->family->loose || a->family->adjust || a->family == &LAYOUT_IGNORED)
        return false;
    for (int64_t i = 0; i < expected->slice.length * expected->slice.pieces; i++)
        if (expected->value[i] == worst->want && slice_index(expected->slice, i) == worst->index)
            return true;
    return false;
}

static bool visit(void *context, const Expected *expected) {
    Attempt *a = context;
    if (!(a->fit->wrong & TENSOR(expected->tensor)))
        return true;
    const Values *got = &a->fit->got.of[expected->tensor];
    Expected adjusted = *expected;
    if (a->family->adjust) {
        for (int64_t i = 0; i < expected->slice.length * expected->slice.pieces; i++) {
            a->value[i] = expected->value[i];
            a->budget[i] = expected->budget[i];
            a->family->adjust(a->fit, expected->tensor,
                              values_at(got, slice_index(expected->slice, i)), &a->value[i],
                              &a->budget[i]);
        }
        adjusted.value = a->value;
        adjusted.budget = a->budget;
    }
    Comparison *comparison = &a->comparisons.of[expected->tensor];
    compare(comparison, got, &adjusted, a->fit->problem->settings.of[expected->tensor].rule.set);
    return !comparison->wrong && !leaves_worst_alone(a, expected);
}

/* A group with a wrong element, on which most hypotheses can be refuted at once; or -1. */
static int64_t telling_group(const Fit *fit) {
    const View *v = &fit->problem->view;
    FOR_EACH_TENSOR (tensor, fit->wrong & (X_SHAPED_TENSORS | SAVED_STATISTICS)) {
        int64_t index = fit->comparisons->of[tensor].index;
        return (TENSOR(tensor) & SAVED_STATISTICS ? index : index / (v->D * v->S)) % v->groups;
    }
    return -1;
}

typedef enum { REFUTED, FITS, FITS_SHARPLY } Finding;

static Finding attempt(Attempt *a) {
    const Fit *fit = a->fit;
    Variant variant = {apply, a};
    int64_t group = telling_group(fit);
    a->comparisons = (Comparisons){0};
    if (group >= 0 && !oracle_walk_group(fit->oracle, fit->direction, &variant, group, visit, a))
        return REFUTED;
    if (!oracle_walk(fit->oracle, fit->direction, &variant, visit, a))
        return REFUTED;
    FOR_EACH_TENSOR (tensor, fit->wrong)
        if (comparison_outcome(&a->comparisons.of[tensor]) != OUTCOME_PASS)
            return FITS;
    return FITS_SHARPLY;
}

static void try_family(const Fit *start, Attempt *a, int first) {
    enum { MOST_FORMS = 192 };
    Tensors inputs = start->problem->inputs;
    double momentum = start->problem->c.momentum;
    Group group = start->oracle->group;
    int64_t keys[MOST_FORMS] = {0};
    Finding findings[MOST_FORMS] = {0};
    for (int form = 0; form < MIN(a->family->forms, MOST_FORMS); form++) {
        Fit fit = *start;
        fit.form = form;
        a->fit = &fit;
        if (!a->family->prepare || a->family->prepare(&fit)) {
            int same = 0;
            while (same < form && (!fit.key || keys[same] != fit.key))
                same++;
            keys[form] = fit.key;
            findings[form] = same < form ? findings[same] : attempt(a);
        }
        a->fit = NULL;
        start->problem->inputs = inputs;
        start->problem->c.momentum = momentum;
        start->oracle->group = group;
        if (findings[form] != REFUTED)
            set_add(&start->evidence->fits, first + form);
        if (findings[form] == FITS_SHARPLY)
            set_add(&start->evidence->fits_sharply, first + form);
    }
}

void diagnose(Oracle *o, Direction direction, const Tensors *got, const Comparisons *comparisons,
              Evidence *evidence) {
    CaseData *p = o->problem;
    Pool pool = {0};
    int64_t longest = MAX(p->view.group_size, MAX(p->view.groups, p->view.parameters));
    double *means = pool_take(&pool, p->view.groups, sizeof(double));
    double *variances = pool_take(&pool, p->view.groups, sizeof(double));
    Attempt a = {.value = pool_take(&pool, longest, sizeof(double)),
                 .budget = pool_take(&pool, longest, sizeof(double))};
    Fit fit = {o, p, direction, 0, *got, comparisons, means, variances, evidence, .pool = &pool};
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        fit.wrong |= comparisons->of[tensor].wrong ? TENSOR(tensor) : 0;
    FOR_EACH_TENSOR (tensor, fit.wrong)
        evidence->wrong_share =
            MAX(evidence->wrong_share,
                (double)comparisons->of[tensor].wrong / (double)comparisons->of[tensor].count);
    evidence->taken = !pool.exhausted && fit.wrong && p->view.elements;
    for (int64_t index = 0; evidence->taken && index < p->view.groups; index++) {
        group_load(&o->group, &p->inputs, index);
        reference_statistics(&o->group);
        means[index] = o->group.mean;
        variances[index] = o->group.var;
    }
    for (int i = 0, first = 0; evidence->taken && i < COUNT_OF(FAMILIES); i++) {
        a.family = FAMILIES[i];
        if (!(fit.wrong & ~a.family->affects))
            try_family(&fit, &a, first);
        first += a.family->forms;
    }
    pool_free(&pool);
}

static bool visit_pair(void *context, const Expected *expected) {
    const Tensors *const *pair = context;
    const Values *one = &pair[0]->of[expected->tensor];
    for (int64_t i = 0; i < expected->slice.length * expected->slice.pieces; i++) {
        int64_t index = slice_index(expected->slice, i);
        double a = values_at(one, index);
        double b = values_at(&pair[1]->of[expected->tensor], index);
        /* A wrong sum may be far larger than the right one, and then rounds more coarsely too. */
        double size = MAX(fabs(a), fabs(b));
        double apart = 4 * expected->budget[i] + 4 * half_ulp(size, &DTYPES[one->dtype]) +
                       0x1p-10 * MIN(fabs(a - expected->value[i]), fabs(b - expected->value[i]));
        if (apart < INFINITY && (fabs(a - b) > apart || isnan(a) != isnan(b)))
            return false;
    }
    return true;
}

bool outputs_diverge(Oracle *o, Direction direction, const Tensors *one, const Tensors *other) {
    const Tensors *pair[] = {one, other};
    return !oracle_walk(o, direction, NULL, visit_pair, pair) && !o->problem->pool.exhausted;
}
