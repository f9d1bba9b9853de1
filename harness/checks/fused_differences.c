#include "checks/fused_differences.h"

#include "base/hash.h"

/* A step starts as this share of its tensor's largest entry. It is shortened until it moves xhat by
 * no more than the second, as the norm is far from straight past that. */
static const double FIRST_STEP = 0x1p-20, MOST_MOVE = 0x1p-14;
enum { MOST_SHORTENINGS = 4 };

/* The two sides agree at a turning point. What is lost there is far below this share. */
static const double UNSEEN_TRUNCATION = 0x1p-20;

/* A gradient that is a sum takes forwards of the whole case, so only small cases have it checked.
 * Under --fd full all do, and each entry gets its own difference while that visits no more elements
 * than this. */
enum { MOST_FOR_SUMS = 1 << 11, MOST_VISITS = 1 << 27, PROBED_GROUPS = 2 };

/* One forward of some groups. An element's term is dy * y, and the same of any other output. */
typedef struct {
    Bounded terms;
    double *xhat;
} Side;

typedef struct {
    const Gradients *gradients;
    const CaseData *data;
    Differences *differences;
    Computation exact;
    Nudge nudge;
    Pipeline pipeline;
    int64_t first, end; /* of the groups */
    Side centre, plus, minus;
    Bounded filling;  /* the terms of the group that the pipeline is at */
    double *incoming; /* scratch, as long as a group */
    Pool pool;
} Prober;

/* A gradient's entries in those groups, and the direction that their tensor is moved along. */
typedef struct {
    TensorId gradient;
    int64_t count;
    double *input, *got, *budget, *along;
    double *moved; /* where a tensor that is not shaped like x is held while it is moved */
} Target;

static bool add_terms(void *context, const Expected *output) {
    const Prober *prober = context;
    const Values *incoming = &prober->data->inputs.of[gradient_tensor(output->tensor)];
    if (!incoming->data)
        return true;
    values_load(incoming, output->slice, prober->incoming);
    for (int64_t i = 0; i < prober->pipeline.group.size; i++) {
        prober->filling.value[i] += prober->incoming[i] * output->value[i];
        prober->filling.error[i] += fabs(prober->incoming[i]) * output->budget[i];
    }
    return true;
}

static void run_forward(Prober *prober, Side side) {
    Pipeline *pipeline = &prober->pipeline;
    int64_t size = prober->data->view.group_size;
    size_t bytes = (size_t)size * sizeof(double);
    pipeline->norm->loaded_param = -1; /* gamma or beta may have been moved */
    for (int64_t index = prober->first, at = 0; index < prober->end; index++, at += size) {
        prober->filling = (Bounded){memset(side.terms.value + at, 0, bytes),
                                    memset(side.terms.error + at, 0, bytes)};
        pipeline_load(pipeline, index, &prober->data->inputs.of[X]);
        for (int64_t i = 0; prober->nudge.tensor == X && i < size; i++)
            pipeline->x[i] += prober->nudge.step * prober->nudge.along[i];
        pipeline_forward(pipeline, false);
        memcpy(side.xhat + at, pipeline->norm->xhat, bytes);
    }
}

static void run_moved(Prober *prober, const Target *target, double step, Side side) {
    TensorId tensor = TENSORS[target->gradient].gradient_of;
    if (TENSOR(tensor) & X_SHAPED_TENSORS) {
        prober->nudge = (Nudge){tensor, step, target->along};
    } else {
        for (int64_t i = 0; i < target->count; i++)
            target->moved[i] = target->input[i] + step * target->along[i];
        prober->exact.inputs.of[tensor] = (Values){target->moved, F64, target->count};
    }
    run_forward(prober, side);
    prober->nudge.tensor = NO_TENSOR;
    prober->exact.inputs.of[tensor] = prober->data->inputs.of[tensor];
}

static int64_t elements_of(const Prober *prober) {
    return (prober->end - prober->first) * prober->data->view.group_size;
}

/* Runs the plus side. Returns its step, or 0 if none is short enough. */
static double run_plus(Prober *prober, const Target *target) {
    double fixed = prober->data->settings.of[target->gradient].fd_step;
    double largest = 0;
    for (int64_t i = 0; i < target->count; i++)
        largest = MAX(largest, fabs(target->input[i]));
    double step = fixed > 0 ? fixed : FIRST_STEP * (largest > 0 ? largest : 1);
    for (int tries = 0; tries <= MOST_SHORTENINGS; tries++) {
        run_moved(prober, target, step, prober->plus);
        double move = 0;
        for (int64_t i = 0; i < elements_of(prober); i++)
            move = MAX(move, fabs(prober->plus.xhat[i] - prober->centre.xhat[i]));
        if (move <= MOST_MOVE || fixed > 0)
            return step;
        step *= FIRST_STEP / MIN(move, 1);
    }
    return 0;
}

/* The sum of an array over the groups, or over a target's entries. */
static double total_of(const Prober *prober, const double *terms, int64_t count) {
    if (prober->data->c.tile) /* then it is one group, in which an element may count many times */
        return group_total(&prober->pipeline.group, terms, NULL);
    return sum_of(&(Terms){VALUES, .a = terms}, 0, count, ONLY_TOTAL).total;
}

/* The slope along the direction, and its bound. It leaves the two sides overwritten. */
static Estimate central_slope(const Prober *prober, double step) {
    Bounded plus = prober->plus.terms;
    Bounded minus = prober->minus.terms;
    Bounded centre = prober->centre.terms;
    int64_t count = elements_of(prober);
    for (int64_t i = 0; i < count; i++) {
        double change = plus.value[i] - minus.value[i];
        double bend = fabs(plus.value[i] - 2 * centre.value[i] + minus.value[i]);
        plus.error[i] += minus.error[i] + bend + UNSEEN_TRUNCATION * fabs(change);
        plus.value[i] = change;
    }
    return (Estimate){total_of(prober, plus.value, count) / (2 * step),
                      total_of(prober, plus.error, count) / (2 * step)};
}

static void judge_direction(Prober *prober, const Target *target, const char *along,
                            int64_t index) {
    double step = run_plus(prober, target);
    if (step == 0)
        return;
    run_moved(prober, target, -step, prober->minus);
    Estimate want = central_slope(prober, step);
    double *terms = target->moved;
    double totals[3]; /* of the gradient, of its budget and of the direction */
    for (int which = 0; which < COUNT_OF(totals); which++) {
        for (int64_t i = 0; i < target->count; i++) {
            const double of_entry[] = {target->got[i] * target->along[i], target->budget[i], 1};
            terms[i] = target->along[i] != 0 ? of_entry[which] : 0;
        }
        totals[which] = total_of(prober, terms, target->count);
    }
    double length = totals[2];
    double bound = want.error + totals[1];
    Rule rule = prober->data->settings.of[target->gradient].fd_rule;
    if (rule.set && bound < INFINITY)
        bound = rule.atol * length + rule.rtol * fabs(want.value);
    if (tally_difference(&prober->differences->gradients.of[target->gradient], totals[0] / length,
                         0, want.value / length, bound / length, index) &&
        target->gradient == DX)
        prober->differences->along = along;
}

/* `slice` is where the target's entries lie in their tensor. */
static void probe_target(Prober *prober, const Target *target, Slice slice) {
    const CaseData *data = prober->data;
    const Values *got = &prober->gradients->got->of[target->gradient];
    const Values *before = &data->inputs.of[target->gradient];
    values_load(&data->inputs.of[TENSORS[target->gradient].gradient_of], slice, target->input);
    values_load(got, slice, target->got);
    for (int64_t i = 0; i < target->count; i++) {
        target->budget[i] += half_ulp(target->got[i], &DTYPES[got->dtype]);
        target->got[i] -= before->data ? values_at(before, slice_index(slice, i)) : 0;
        /* Along its own signs, a gradient that is too small or too large adds up. */
        bool is_negative =
            target->got[i] != 0 ? target->got[i] < 0 : hash_mix(data->c.seed, (uint64_t)i) & 1;
        target->along[i] = is_negative ? -1 : 1;
    }
    judge_direction(prober, target, "its own signs", slice.first);
    if (!data->settings.fd_full || target->count > MOST_VISITS / elements_of(prober))
        return;
    memset(target->along, 0, (size_t)target->count * sizeof(double));
    for (int64_t i = 0; i < target->count; i++) {
        target->along[i] = 1;
        judge_direction(prober, target, NULL, slice_index(slice, i));
        target->along[i] = 0;
    }
}

static Target target_open(Prober *prober, TensorId gradient, int64_t count) {
    Target target = {gradient, .count = count};
    double **arrays[] = {&target.input, &target.got, &target.budget, &target.along, &target.moved};
    pool_arrays(&prober->pool, count, arrays, COUNT_OF(arrays));
    return target;
}

static bool keep_budget(void *context, const Expected *expected) {
    const Target *target = (const Target *)context + expected->tensor;
    if (target->budget)
        memcpy(target->budget, expected->budget, (size_t)target->count * sizeof(double));
    return true;
}

static void probe_group_by_group(Prober *prober) {
    const CaseData *data = prober->data;
    TensorSet gradients = data->tensors & GRADIENTS & X_SHAPED_TENSORS;
    Computation as_judged = computation_of(data);
    Target targets[TENSOR_COUNT] = {0};
    FOR_EACH_TENSOR (gradient, gradients)
        targets[gradient] = target_open(prober, gradient, data->view.group_size);
    int64_t count = probe_groups(data);
    /* The last come first, as kernels go wrong there. */
    int64_t least = data->settings.fd_full ? 0 : MAX(count - PROBED_GROUPS, 0);
    for (int64_t number = count - 1; gradients && number >= least && !prober->pool.exhausted;
         number--) {
        prober->first = probe_group(data, number);
        prober->end = prober->first + 1;
        prober->pool.exhausted |= oracle_walk_group(&as_judged, BACKWARD, prober->first,
                                                    keep_budget, targets) != WALK_DONE;
        run_forward(prober, prober->centre);
        FOR_EACH_TENSOR (gradient, prober->pool.exhausted ? 0 : gradients)
            probe_target(prober, &targets[gradient], prober->pipeline.group.slice);
    }
}

static void probe_sums(Prober *prober) {
    const CaseData *data = prober->data;
    prober->first = 0;
    prober->end = data->view.groups;
    run_forward(prober, prober->centre);
    FOR_EACH_TENSOR (gradient, data->tensors & SUMMED_GRADIENTS) {
        const Values *budgets = &prober->gradients->budgets->of[gradient];
        Target target = target_open(prober, gradient, budgets->count);
        if (prober->pool.exhausted)
            return;
        values_load(budgets, slice_run(0, target.count), target.budget);
        probe_target(prober, &target, slice_run(0, target.count));
    }
}

static bool prober_open(Prober *prober, int64_t elements) {
    prober->exact = computation_of(prober->data);
    prober->exact.precision = precision_of(F64, 0);
    prober->exact.leaves_out_quantizer = true;
    prober->exact.nudge = &prober->nudge;
    prober->nudge.tensor = NO_TENSOR;
    Side *sides[] = {&prober->centre, &prober->plus, &prober->minus};
    for (int i = 0; i < COUNT_OF(sides); i++)
        pool_arrays(&prober->pool, elements,
                    (double **[]){&sides[i]->terms.value, &sides[i]->terms.error, &sides[i]->xhat},
                    3);
    prober->incoming = pool_take(&prober->pool, prober->data->view.group_size, sizeof(double));
    if (!pipeline_open(&prober->pipeline, &prober->exact, &prober->pool))
        return false;
    prober->pipeline.shown = TENSOR(Y) | TENSOR(SUM) | TENSOR(Y1);
    prober->pipeline.shows_errors = true;
    prober->pipeline.visit = add_terms;
    prober->pipeline.context = prober;
    return true;
}

bool fused_differences(const Gradients *gradients, Differences *differences) {
    const CaseData *data = gradients->data;
    bool with_sums = (data->tensors & SUMMED_GRADIENTS) && !data->c.tile &&
                     (data->view.elements <= MOST_FOR_SUMS || data->settings.fd_full);
    Prober prober = {gradients, data, .differences = differences};
    if (prober_open(&prober, with_sums ? data->view.elements : data->view.group_size))
        probe_group_by_group(&prober);
    if (with_sums && !prober.pool.exhausted)
        probe_sums(&prober);
    bool done = !prober.pool.exhausted;
    pool_free(&prober.pool);
    return done;
}
