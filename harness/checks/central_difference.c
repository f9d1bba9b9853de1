#include "checks/central_difference.h"

#include "base/hash.h"
#include "base/random.h"

/* A wide group gets these directions in place of each of its columns. */
enum { FIRST, LAST, SIGNS_OF_W, ONES, DEVIATION, RANDOM_SIGNS, DIRECTIONS };
static const char *const ALONG[DIRECTIONS] = {[SIGNS_OF_W] =
                                                  "the signs of dy*gamma", /* dx = 0 fails it */
                                              [ONES] = "all ones",         /* the mean term */
                                              [DEVIATION] = "x - mean",    /* the variance term */
                                              [RANDOM_SIGNS] = "random signs"};

/* A step, as a share of the group's spread. Past the longest the truncation bound is of no use,
 * and below the least, a step is lost in the rounding of x. */
static const double LEAST_TAU = 0x1p-20, MOST_TAU = 0.25, LONGEST_USEFUL_TAU = 0.5;

/* At least the first group, the last and a random one are probed; more while they are cheap. */
enum { FEWEST_GROUPS = 3, MOST_GROUPS = 16, CHEAP_ELEMENTS = 2048 };

bool probe_open(Probe *probe, Pipeline *base, Dtype dtype, Pool *pool) {
    *probe = (Probe){.base = base, .format = &DTYPES[dtype]};
    double **arrays[] = {&probe->dx,    &probe->e_dx, &probe->p,    &probe->plus,
                         &probe->minus, &probe->w,    &probe->terms};
    pool_arrays(pool, base->computation->data->view.group_size, arrays, COUNT_OF(arrays));
    return !pool->exhausted;
}

static bool by_columns(const CaseData *data, int64_t most_columns) {
    return data->settings.fd_full || data->view.group_size <= most_columns;
}

int64_t probe_directions(const CaseData *data, int64_t most_columns) {
    return by_columns(data, most_columns) ? data->view.group_size : DIRECTIONS;
}

int64_t probe_groups(const CaseData *data) {

    int64_t wanted =
        MIN(MAX(CHEAP_ELEMENTS / MAX(data->view.group_size, 1), FEWEST_GROUPS), MOST_GROUPS);
    return data->settings.fd_full ? data->view.groups : MIN(wanted, data->view.groups);
}

int64_t probe_group(const CaseData *data, int64_t number) {
    int64_t count = probe_groups(data);
    if (count == data->view.groups || number == 0)
        return number;
    if (number == count - 1)
        return data->view.groups - 1;
    int64_t band =
        (data->view.groups - 2) / (count - 2); /* one from each, so that none comes twice */
    return 1 + (number - 1) * band +
           (int64_t)(hash_mix(data->c.seed, (uint64_t)number) % (uint64_t)band);
}

/* Leaves the subject's dx without what dsum and += added to it. */
static void load_dx(Probe *probe, const Values *dx) {
    const Pipeline *base = probe->base;
    const Group *g = &base->group;
    values_load(dx, g->slice, probe->dx);
    for (int64_t i = 0; i < g->size; i++)
        probe->e_dx[i] = base->dx.error[i] + half_ulp(probe->dx[i], &DTYPES[dx->dtype]);
    FOR_EACH_TENSOR (tensor, TENSOR(DSUM) | TENSOR(DX)) {
        const Values *added = &base->computation->inputs.of[tensor];
        if (!added->data)
            continue;
        values_load(added, g->slice, probe->terms);
        for (int64_t i = 0; i < g->size; i++)
            probe->dx[i] -= probe->terms[i];
    }
}

void probe_enter(Probe *probe, int64_t index, const Values *dx, const double *e_y) {
    Pipeline *base = probe->base;
    const Group *g = &base->group;
    const Norm *norm = base->norm;
    pipeline_load(base, index, &base->computation->inputs.of[X]);
    pipeline_backward(base, true);
    errors_to_budgets(g->data, DX, base->dx, g->size);
    load_dx(probe, dx);
    if (!e_y)
        e_y = base->y.error;
    double noise = 0;
    double signal = 0;
    for (int64_t i = 0; i < g->size; i++) {
        probe->w[i] = base->dy[i] * norm->gamma[i];
        noise += fabs(base->dy[i]) * (e_y[i] + half_ulp(base->y.value[i], probe->format));
        signal += fabs(probe->w[i]) * (1 + fabs(norm->xhat[i]));
    }
    probe->sum_w = group_total(g, probe->w, NULL);
    probe->sum_w_xhat = group_total(g, probe->w, norm->xhat);
    probe->has_nan =
        group_sum(g, base->dx.error).size < INFINITY && isnan(group_sum(g, probe->dx).size);
    /* Rounding falls with the step and truncation grows with its square; this balances them. */
    double tau = signal > 0 ? cbrt(noise / signal) : 0;
    probe->best_tau = tau <= MOST_TAU ? MAX(tau, LEAST_TAU) : MOST_TAU;
}

static void choose_direction(Probe *probe, int64_t direction, bool column) {
    const Group *g = &probe->base->group;
    double *p = probe->p;
    probe->along = column ? NULL : ALONG[direction];
    probe->element = column ? direction : 0;
    if (!column && direction == LAST)
        probe->element = g->size - 1;
    if (!probe->along) {
        p[probe->element] = 1;
    } else if (direction == SIGNS_OF_W) {
        double level = probe->base->norm->centered ? probe->sum_w / g->n : 0;
        for (int64_t i = 0; i < g->size; i++)
            p[i] = copysign(1, probe->w[i] - level);
    } else if (direction == RANDOM_SIGNS) {
        Random random = random_start(g->data->c.seed, (uint64_t)g->index);
        uint32_t signs = 0;
        for (int64_t i = 0; i < g->size; i++, signs >>= 1) {
            if (i % 32 == 0)
                random_draw(&random, &signs, 1);
            p[i] = (double)(signs & 1) * 2 - 1;
        }
    } else {
        for (int64_t i = 0; i < g->size; i++)
            p[i] = direction == ONES ? 1 : probe->base->norm->xhat[i];
    }
}

/* The elements that a probe moves: one, or all. */
static Slice moved(const Probe *probe) {
    return probe->along ? slice_run(0, probe->base->group.size) : slice_run(probe->element, 1);
}

/* The sum of a * b over those; with no `b`, of `a` alone. */
static Sum moved_sum(const Probe *probe, const double *a, const double *b) {
    const Group *g = &probe->base->group;
    Slice part = moved(probe);
    Terms terms = {b ? PRODUCTS : VALUES, a, .b = b};
    return group_sum_of(g, &terms, part.first, part.length, ALL_THREE);
}

VECTORIZED bool probe_step(Probe *probe, int64_t direction, int64_t most_columns) {
    const double *x = probe->base->x;
    const Group *g = &probe->base->group;
    const DtypeInfo format = *probe->format;
    double *restrict p = probe->p;
    double *restrict plus = probe->plus;
    double *restrict minus = probe->minus;
    Slice stale = direction == 0 ? slice_run(0, g->size) : moved(probe);
    choose_direction(probe, direction, by_columns(g->data, most_columns));
    if (!probe->along)
        for (int64_t i = stale.first; i < stale.first + stale.length; i++)
            plus[i] = minus[i] = x[i];
    Slice part = moved(probe);
    double length = sqrt(moved_sum(probe, p, NULL).squares / g->divisor);
    if (!(length > 0))
        return false;
    double scale = probe->fixed_step > 0 ? probe->fixed_step
                                         : probe->best_tau / probe->base->norm->rstd / length;
    for (int64_t i = part.first; i < part.first + part.length; i++) {
        /* Rounding the outer point first leaves the inner one exact, and x midway between. */
        double outer = round_to(x[i] + copysign(scale * p[i], x[i]), &format);
        double step = copysign(outer - x[i], p[i]);
        plus[i] = round_to(x[i] + step, &format);
        minus[i] = round_to(x[i] - step, &format);
        p[i] = (plus[i] - minus[i]) / 2;
    }
    probe->tau = sqrt(moved_sum(probe, p, NULL).squares / g->divisor) * probe->base->norm->rstd;
    /* A difference across the floor's kink estimates neither side's slope. */
    const Norm *norm = probe->base->norm;
    double reach = probe->tau / norm->rstd;
    NormForm form = form_of(norm);
    if (is_near_floor(&form, norm->var, reach * (2 * sqrt(norm->var) + reach) + norm->e_var))
        return false;
    return probe->tau > 0 && probe->tau < LONGEST_USEFUL_TAU;
}

void probe_store(const Probe *probe, const Values *to, const double *from) {
    Slice group = probe->base->group.slice;
    if (probe->along)
        values_store(to, group, from);
    else
        values_store(to, slice_run(slice_index(group, probe->element), 1), from + probe->element);
}

/* Along any line rstd is a Legendre series, whose coefficients are at most 1. */
static double truncation(const Probe *probe) {
    const Group *g = &probe->base->group;
    if (probe->base->norm->frozen)
        return 0;
    double level = probe->base->norm->centered ? moved_sum(probe, probe->p, NULL).total / g->n : 0;
    double along_p = fabs(moved_sum(probe, probe->w, probe->p).total - level * probe->sum_w) *
                     probe->base->norm->rstd;
    double tau = probe->tau;
    return (tau * fabs(probe->sum_w_xhat) + along_p) * tau * tau / (1 - tau * tau);
}

bool tally_difference(Comparison *comparison, double got, double zero, double want, double bound,
                      int64_t index) {
    if (!(bound < INFINITY))
        return false; /* an unbounded budget, or a gradient that overflows its dtype */
    double error = fabs(got - want);
    double score = error <= 0 ? 0 : error / bound;
    if (isnan(score))
        score = INFINITY;
    comparison->count++;
    comparison->wrong += score > 1;
    comparison->nonzero |= want != zero;
    comparison->rejects_zeros |= fabs(want - zero) > bound;
    if (!(score > comparison->score))
        return false;
    comparison->score = score;
    comparison->got = got;
    comparison->want = want;
    comparison->budget = bound;
    comparison->index = index;
    return true;
}

VECTORIZED static void change_terms(int64_t size, const double *dy, const double *plus,
                                    const double *minus, double *terms) {
    for (int64_t i = 0; i < size; i++)
        terms[i] = change_term(dy[i], plus[i], minus[i]);
}

VECTORIZED static void rounding_terms(int64_t size, const double *dy, Bounded plus, Bounded minus,
                                      double *terms) {
    for (int64_t i = 0; i < size; i++)
        terms[i] = rounding_term(dy[i], plus.error[i], minus.error[i]);
}

static double difference_of(const Probe *probe, const double *plus, const double *minus) {
    const Group *g = &probe->base->group;
    change_terms(g->size, probe->base->dy, plus, minus, probe->terms);
    return group_total(g, probe->terms, NULL);
}

static double bound_without_rounding(const Probe *probe) {
    return truncation(probe) + moved_sum(probe, probe->e_dx, probe->p).size;
}

bool probe_may_clear(const Probe *probe, const Differences *differences) {
    /* A step changes the variance fourfold at most, so the forwards' bounds then stay finite. */
    const double settled_rstd = 1.0 / 64;
    return differences->gradients.of[DX].rejects_zeros && !probe->rule.set &&
           probe->base->norm->rel < settled_rstd;
}

bool probe_clears(const Probe *probe, const double *plus, const double *minus,
                  Differences *differences) {
    double got = moved_sum(probe, probe->dx, probe->p).total;
    double bound = bound_without_rounding(probe);
    bool agrees = fabs(got - difference_of(probe, plus, minus)) < bound && bound < INFINITY;
    differences->gradients.of[DX].count += agrees;
    return agrees;
}

void probe_judge(const Probe *probe, Bounded plus, Bounded minus, Differences *differences) {
    const Group *g = &probe->base->group;
    double want = difference_of(probe, plus.value, minus.value);
    Sum got = moved_sum(probe, probe->dx, probe->p);
    double length = moved_sum(probe, probe->p, NULL).size;
    rounding_terms(g->size, probe->base->dy, plus, minus, probe->terms);
    double bound = group_total(g, probe->terms, NULL) + bound_without_rounding(probe);
    if (probe->rule.set && bound < INFINITY)
        bound =
            probe->rule.atol * length + probe->rule.rtol * (probe->along ? got.size : fabs(want));
    if (isnan(got.total) && probe->has_nan)
        bound = 0; /* NaN never passes */
    /* Per unit of step, a single column reads as that element of the gradient. */
    if (tally_difference(&differences->gradients.of[DX], got.total / length, 0, want / length,
                         bound / length, slice_index(g->slice, probe->element)))
        differences->along = probe->along;
}

ParameterProbe parameter_probe_open(const CaseData *data, Pool *pool) {
    return (ParameterProbe){parameter_sums_open(data, ONLY_TOTAL, pool),
                            parameter_sums_open(data, ONLY_TOTAL, pool)};
}

void parameter_probe_add(const ParameterProbe *probe, const Group *group, const double *dy,
                         Bounded plus, Bounded minus, double *terms) {
    change_terms(group->size, dy, plus.value, minus.value, terms);
    parameter_sums_add(&probe->estimate, group, terms);
    rounding_terms(group->size, dy, plus, minus, terms);
    parameter_sums_add(&probe->rounding, group, terms);
}

void parameter_probe_judge(const ParameterProbe *probe, const Gradients *gradients, TensorId tensor,
                           const double *steps, Rule rule, Differences *differences) {
    const Values *got = &gradients->got->of[tensor];
    const Values *before = &gradients->data->inputs.of[tensor];
    const double *budget = gradients->budgets->of[tensor].data;
    for (int64_t param = 0; param < got->count; param++) {
        double step = steps ? steps[param] : 1;
        double addend = before->data ? values_at(before, param) : 0;
        double value = values_at(got, param);
        double want = probe->estimate.total[param] / step;
        double bound = probe->rounding.total[param] / step + budget[param] +
                       half_ulp(value, &DTYPES[got->dtype]);
        if (rule.set && bound < INFINITY)
            bound = rule.atol + rule.rtol * fabs(want);
        tally_difference(&differences->gradients.of[tensor], value, addend, want + addend, bound,
                         param);
    }
}

Outcome differences_outcome(const Differences *differences) {
    Outcome outcome = OUTCOME_NOT_RUN;
    FOR_EACH_TENSOR (tensor, GRADIENTS) {
        const Comparison *comparison = &differences->gradients.of[tensor];
        if (comparison->count || comparison->unbounded)
            outcome = MAX(outcome, comparison_outcome(comparison));
    }
    return outcome == OUTCOME_NOT_RUN ? OUTCOME_INCONCLUSIVE : outcome;
}
