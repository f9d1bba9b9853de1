#include "diagnose/diagnose.h"

bool find_true_statistics(WrongOutputs *seen, Pool *pool) {
    int64_t groups = seen->data->view.groups;
    Computation right = computation_of(seen->data);
    Pipeline pipeline;
    double *means = pool_take(pool, groups, sizeof(double));
    double *variances = pool_take(pool, groups, sizeof(double));
    if (!pipeline_open(&pipeline, &right, pool))
        return false;
    for (int64_t index = 0; index < groups; index++) {
        pipeline_load(&pipeline, index, &right.inputs.of[X]);
        pipeline_reduce(&pipeline);
        means[index] = pipeline.norm->mean;
        variances[index] = pipeline.norm->var;
    }
    seen->means = means;
    seen->variances = variances;
    return true;
}

bool trial_open(Trial *trial, const WrongOutputs *seen, Hypothesis hypothesis) {
    const FaultKind *kind = hypothesis.kind;
    *trial = (Trial){seen,
                     hypothesis.stage,
                     hypothesis.form,
                     computation_for(seen->data, seen->direction, seen->got),
                     .fault = {trial, hypothesis.stage, .at = kind->at},
                     .got = *seen->got};
    trial->computation.fault = &trial->fault;
    return stage_is_in(hypothesis.stage, &trial->computation) &&
           (!kind->prepare || kind->prepare(trial));
}

/* A trial, while its outputs are compared with the subject's. */
typedef struct {
    const FaultKind *kind;
    const Trial *trial;
    Bounded adjusted; /* room for the longest run of values */
    Comparisons comparisons;
    bool allows_right_value; /* at the element that is furthest out */
} Fitting;

typedef enum { RULES_OUT_RIGHT_VALUE, ALLOWS_RIGHT_VALUE, EXPECTS_RIGHT_VALUE } Prediction;

/* A hypothesis has a budget of its own, which may be wider. An exact one that expects the right
 * value at the worst element could fit by that alone, and is refuted. One that only allows it there
 * has predicted nothing, so its fit is not sharp. */
static Prediction at_worst_element(const Fitting *fitting, const Expected *expected) {
    const Comparison *worst = &fitting->trial->seen->comparisons->of[expected->tensor];
    if (fitting->kind->loose || fitting->kind->unrefutable || fitting->kind->adjust ||
        fitting->kind->moves_outputs)
        return RULES_OUT_RIGHT_VALUE;
    for (int64_t i = 0; i < expected->slice.length * expected->slice.pieces; i++) {
        bool expects = expected->value[i] == worst->want;
        bool allows = fabs(expected->value[i] - worst->want) <= expected->budget[i];
        if ((expects || allows) && slice_index(expected->slice, i) == worst->index)
            return expects ? EXPECTS_RIGHT_VALUE : ALLOWS_RIGHT_VALUE;
    }
    return RULES_OUT_RIGHT_VALUE;
}

static Expected adjusted(const Fitting *fitting, const Expected *expected) {
    const Values *got = &fitting->trial->got.of[expected->tensor];
    for (int64_t i = 0; i < expected->slice.length * expected->slice.pieces; i++) {
        Estimate one = {expected->value[i], expected->budget[i]};
        fitting->kind->adjust(fitting->trial, expected->tensor,
                              values_at(got, slice_index(expected->slice, i)), &one);
        fitting->adjusted.value[i] = one.value;
        fitting->adjusted.error[i] = one.error;
    }
    return (Expected){expected->tensor, expected->slice, fitting->adjusted.value,
                      fitting->adjusted.error};
}

static bool still_fits(void *context, const Expected *expected) {
    Fitting *fitting = context;
    const WrongOutputs *seen = fitting->trial->seen;
    TensorId tensor = expected->tensor;
    if (!(seen->wrong & TENSOR(tensor)))
        return true;
    Expected due = fitting->kind->adjust ? adjusted(fitting, expected) : *expected;
    Comparison *comparison = &fitting->comparisons.of[tensor];
    compare(comparison, &fitting->trial->got.of[tensor], &due,
            (PassRule){.exact = seen->data->settings.of[tensor].rule.set});
    if (comparison->wrong)
        return false;
    Prediction prediction = at_worst_element(fitting, expected);
    fitting->allows_right_value |= prediction == ALLOWS_RIGHT_VALUE;
    return prediction != EXPECTS_RIGHT_VALUE;
}

/* A group with a wrong element, on which most hypotheses can be refuted at once; or -1. */
static int64_t telling_group(const WrongOutputs *seen) {
    const View *v = &seen->data->view;
    TensorId tensor = first_tensor(seen->wrong & (X_SHAPED_TENSORS | SAVED_STATISTICS));
    if (tensor == NO_TENSOR && (seen->wrong & TENSOR(Y_SCALE)))
        return seen->comparisons->of[Y_SCALE].index /
               (v->group_size / case_scale_block(&seen->data->c)) % v->groups;
    if (tensor == NO_TENSOR)
        return -1;
    int64_t index = seen->comparisons->of[tensor].index;
    return (TENSORS[tensor].extent == PER_GROUP ? index : index / (v->D * v->S)) % v->groups;
}

typedef enum { REFUTED, FITS, FITS_SHARPLY } Fit;

/* Codes are so coarse that many a small change would give the same one or two wrong ones. */
static bool has_few_wrong_codes(const WrongOutputs *seen) {
    enum { FEWEST_TELLING_CODES = 4 };
    return case_has_any(&seen->data->c, QUANTIZERS) && seen->wrong == TENSOR(Y) &&
           seen->comparisons->of[Y].wrong < FEWEST_TELLING_CODES;
}

static Fit fit_of(const FaultKind *kind, const Trial *trial, Bounded room) {
    const WrongOutputs *seen = trial->seen;
    Fitting fitting = {kind, trial, .adjusted = room};
    int64_t group = telling_group(seen);
    if (group >= 0 && oracle_walk_group(&trial->computation, seen->direction, group, still_fits,
                                        &fitting) != WALK_DONE)
        return REFUTED;
    if (oracle_walk(&trial->computation, seen->direction, still_fits, &fitting) != WALK_DONE)
        return REFUTED;
    Fit fit = fitting.allows_right_value ? FITS : FITS_SHARPLY;
    FOR_EACH_TENSOR (tensor, seen->wrong) {
        if (!fitting.comparisons.of[tensor].count)
            return REFUTED; /* the stage that it leaves out has this output */
        if (comparison_outcome(&fitting.comparisons.of[tensor]) != OUTCOME_PASS)
            fit = FITS;
    }
    if (has_few_wrong_codes(seen))
        return FITS;
    if (kind->reproduces)
        return kind->reproduces(seen) ? FITS_SHARPLY : FITS;
    return fit;
}

/* Tries the forms of one kind in one stage, the first of which has the number `first`. */
static void try_forms(const WrongOutputs *seen, int first, Bounded room, Evidence *evidence) {
    Hypothesis hypothesis = hypothesis_at(first);
    int forms = form_count(hypothesis.kind, hypothesis.stage);
    Pool pool = {0};
    int64_t *keys = pool_zeros(&pool, forms, sizeof *keys);
    Fit *fits = pool_zeros(&pool, forms, sizeof *fits);
    for (int form = 0; form < forms && !pool.exhausted; form++) {
        Trial trial;
        hypothesis.form = form;
        if (trial_open(&trial, seen, hypothesis)) {
            int same = trial.key ? 0 : form;
            while (same < form && keys[same] != trial.key)
                same++;
            keys[form] = trial.key;
            fits[form] = same < form ? fits[same] : fit_of(hypothesis.kind, &trial, room);
            if (hypothesis.kind->fitted)
                evidence->fitted = trial.value;
        }
        pool_free(&trial.pool);
        if (fits[form] != REFUTED)
            set_add(&evidence->fits, first + form);
        if (fits[form] == FITS_SHARPLY)
            set_add(&evidence->fits_sharply, first + form);
    }
    pool_free(&pool);
}

static void try_kinds(const CaseData *data, Direction direction, const Tensors *got,
                      const Comparisons *comparisons, bool only_long_sums, Evidence *evidence) {
    const View *v = &data->view;
    WrongOutputs seen = {data, direction, got, comparisons, .wrong = wrong_tensors(comparisons)};
    FOR_EACH_TENSOR (tensor, seen.wrong) {
        const Comparison *comparison = &comparisons->of[tensor];
        evidence->wrong_share =
            MAX(evidence->wrong_share, (double)comparison->wrong / (double)comparison->count);
    }
    Pool pool = {0};
    Bounded room;
    int64_t longest = MAX(v->group_size, MAX(v->groups, v->parameters));
    FOR_EACH_TENSOR (tensor, seen.wrong & BROADCAST_TENSORS)
        longest = MAX(longest, got->of[tensor].count);
    pool_arrays(&pool, longest, (double **[]){&room.value, &room.error}, 2);
    evidence->taken = seen.wrong && v->elements && find_true_statistics(&seen, &pool);
    Computation right = computation_of(data);
    int count = evidence->taken ? hypothesis_count() : 0;
    for (int first = 0; first < count;) {
        Hypothesis hypothesis = hypothesis_at(first);
        if (!(seen.wrong & ~affected_outputs(hypothesis.kind, &data->c)) &&
            stage_is_in(hypothesis.stage, &right) &&
            (!only_long_sums || hypothesis.kind->for_long_sums))
            try_forms(&seen, first, room, evidence);
        first += form_count(hypothesis.kind, hypothesis.stage);
    }
    pool_free(&pool);
}

void diagnose(const CaseData *data, Direction direction, const Tensors *got,
              const Comparisons *comparisons, Evidence *evidence) {
    try_kinds(data, direction, got, comparisons, false, evidence);
}

void diagnose_long_sum(const CaseData *data, const Tensors *got, const Comparisons *comparisons,
                       Evidence *evidence) {
    try_kinds(data, FORWARD, got, comparisons, true, evidence);
    evidence->taken = fits_exactly(evidence); /* or it would count against the untried ones */
}

bool fits_exactly(const Evidence *evidence) {
    for (int h = 0; h < MOST_HYPOTHESES; h++)
        if (set_has(&evidence->fits_sharply, h) && !hypothesis_at(h).kind->loose)
            return true;
    return false;
}

/* By the right values' own budgets, as those of a hypothesis may be wide enough to cover both. */
static bool expects_right_values(void *context, const Expected *expected) {
    const Kept *right = context;
    TensorId tensor = expected->tensor;
    for (int64_t i = 0;
         right->budget.of[tensor].data && i < expected->slice.length * expected->slice.pieces;
         i++) {
        int64_t index = slice_index(expected->slice, i);
        double value = values_at(&right->value.of[tensor], index);
        double rounding = half_ulp(value, &DTYPES[right->value.of[tensor].dtype]);
        double budget = values_at(&right->budget.of[tensor], index);
        if (!(fabs(expected->value[i] - value) <= budget + rounding) || isinf(budget))
            return false;
    }
    return true;
}

bool hypothesis_is_harmless(CaseData *data, Direction direction, TensorSet outputs, int number) {
    Computation right = computation_of(data);
    Kept kept = {0};
    Comparisons none = {0};
    WrongOutputs seen = {data, direction, &kept.value, &none, .wrong = outputs};
    if (!case_data_allocate(data, data->tensors & ALL_OUTPUTS, &kept.value))
        return false;
    FOR_EACH_TENSOR (tensor, outputs & data->tensors) {
        int64_t count = kept.value.of[tensor].count;
        kept.budget.of[tensor] = (Values){
            .data = pool_zeros(&data->pool, count, sizeof(double)), .count = count, .dtype = F64};
    }
    if (data->pool.exhausted || oracle_walk(&right, direction, keep_expected, &kept) != WALK_DONE ||
        !find_true_statistics(&seen, &data->pool))
        return false;
    Trial trial;
    Hypothesis hypothesis = hypothesis_at(number);
    bool harmless = !(outputs & affected_outputs(hypothesis.kind, &data->c));
    if (harmless || hypothesis.kind->fitted) /* which the right values give nothing to fit */
        return harmless;
    harmless =
        !trial_open(&trial, &seen, hypothesis) ||
        (!hypothesis.kind->adjust && !hypothesis.kind->moves_outputs &&
         oracle_walk(&trial.computation, direction, expects_right_values, &kept) == WALK_DONE);
    pool_free(&trial.pool);
    return harmless;
}

/* Two right values are at most two budgets apart, and this leaves as much again. A wrong sum may be
 * far larger than the right one, and then rounds by a share of its own error too. */
static const double BUDGETS_APART = 4, SHARE_OF_ERROR = 0x1p-10;

static bool stay_close(void *context, const Expected *expected) {
    const Tensors *const *pair = context;
    const Values *one = &pair[0]->of[expected->tensor];
    for (int64_t i = 0; i < expected->slice.length * expected->slice.pieces; i++) {
        int64_t index = slice_index(expected->slice, i);
        double a = values_at(one, index);
        double b = values_at(&pair[1]->of[expected->tensor], index);
        double rounding = half_ulp(MAX(fabs(a), fabs(b)), &DTYPES[one->dtype]);
        double error = MIN(fabs(a - expected->value[i]), fabs(b - expected->value[i]));
        double apart = BUDGETS_APART * (expected->budget[i] + rounding) + SHARE_OF_ERROR * error;
        if (apart < INFINITY && (fabs(a - b) > apart || isnan(a) != isnan(b)))
            return false;
    }
    return true;
}

bool outputs_diverge(const CaseData *data, Direction direction, const Tensors *one,
                     const Tensors *other) {
    Computation right = computation_of(data);
    const Tensors *pair[] = {one, other};
    return oracle_walk(&right, direction, stay_close, pair) == WALK_STOPPED;
}
