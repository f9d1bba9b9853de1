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

bool probe_open(Probe *probe, Oracle *o, Dtype dtype, Pool *pool) {
    *probe = (Probe){.base = &o->group, .format = &DTYPES[dtype]};
    double **arrays[] = {&probe->dx,    &probe->e_dx, &probe->p,    &probe->plus,
                         &probe->minus, &probe->w,    &probe->terms};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = pool_take(pool, o->group.size, sizeof(double));
    return !pool->exhausted;
}

static bool by_columns(const CaseData *p, int64_t most_columns) {
    return p->settings.fd_full || p->view.group_size <= most_columns;
}

int64_t probe_directions(const CaseData *p, int64_t most_columns) {
    return by_columns(p, most_columns) ? p->view.group_size : DIRECTIONS;
}

int64_t probe_groups(const CaseData *p) {
    /* At least the first, the last and a random one; more while they are cheap. */
    int64_t wanted = MIN(MAX(2048 / MAX(p->view.group_size, 1), 3), 16);
    return p->settings.fd_full ? p->view.groups : MIN(wanted, p->view.groups);
}

int64_t probe_group(const CaseData *p, int64_t number) {
    int64_t count = probe_groups(p);
    if (count == p->view.groups || number == 0)
        return number;
    if (number == count - 1)
        return p->view.groups - 1;
    int64_t band = (p->view.groups - 2) / (count - 2); /* one from each, so that none comes twice */
    return 1 + (number - 1) * band +
           (int64_t)(hash_mix(p->c.seed, (uint64_t)number) % (uint64_t)band);
}

void probe_enter(Probe *probe, const Oracle *o, const Values *dx, const double *e_y) {
    const Group *g = probe->base;
    values_load(dx, g->slice, probe->dx);
    double noise = 0;
    double signal = 0;

    for (int64_t i = 0; i < g->size; i++) {
        probe->e_dx[i] = g->e_dx[i] + half_ulp(probe->dx[i], &DTYPES[dx->dtype]);
        probe->dx[i] -= o->spare[i];
        noise += fabs(g->dy[i]) * (e_y[i] + half_ulp(g->y[i], probe->format));
        signal += fabs(g->dy[i] * g->gamma[i]) * (1 + fabs(g->xhat[i]));
        probe->w[i] = g->dy[i] * g->gamma[i];
    }
    probe->sum_w = group_total(g, probe->w, NULL);
    probe->sum_w_xhat = group_total(g, probe->w, g->xhat);
    probe->has_nan = group_sum(g, g->e_dx).size < INFINITY && isnan(group_sum(g, probe->dx).size);
    /* Rounding falls with the step and truncation grows with its square; this balances them. */
    double tau = signal > 0 ? cbrt(noise / signal) : 0;
    probe->best_tau = tau <= 0.25 ? MAX(tau, 0x1p-20) : 0.25;
}

static void choose_direction(Probe *probe, int64_t direction, bool column) {
    const Group *g = probe->base;
    double *p = probe->p;
    probe->along = column ? NULL : ALONG[direction];
    probe->element = column ? direction : direction == LAST ? g->size - 1 : 0;
    if (!probe->along) {
        p[probe->element] = 1;
    } else if (direction == SIGNS_OF_W) {
        double level = g->centered ? probe->sum_w / g->n : 0;
        for (int64_t i = 0; i < g->size; i++)
            p[i] = copysign(1, g->dy[i] * g->gamma[i] - level);
    } else if (direction == RANDOM_SIGNS) {
        Random random = random_start(g->problem->c.seed, (uint64_t)g->index);
        uint32_t signs = 0;
        for (int64_t i = 0; i < g->size; i++, signs >>= 1) {
            if (i % 32 == 0)
                random_draw(&random, &signs, 1);
            p[i] = (double)(signs & 1) * 2 - 1;
        }
    } else {
        for (int64_t i = 0; i < g->size; i++)
            p[i] = direction == ONES ? 1 : g->xhat[i];
    }
}

/* The elements that a probe moves: one, or all. */
static Slice moved(const Probe *probe) {
    return probe->along ? slice_run(0, probe->base->size) : slice_run(probe->element, 1);
}

/* The sum of a * b over those; with no `b`, of `a` alone. */
static Sum moved_sum(const Probe *probe, const double *a, const double *b) {
    const Group *g = probe->base;
    Slice part = moved(probe);
    for (int64_t i = part.first; b && i < part.first + part.length; i++)
        probe->terms[i] = a[i] * b[i];
    return group_sum_part(g, b ? probe->terms : a, part.first, part.length);
}

VECTORIZED bool probe_step(Probe *probe, int64_t direction, int64_t most_columns, const double *x) {
    const Group *g = probe->base;
    const DtypeInfo format = *probe->format;
    double *restrict p = probe->p;
    double *restrict plus = probe->plus;
    double *restrict minus = probe->minus;
    Slice stale = direction == 0 ? slice_run(0, g->size) : moved(probe);
    choose_direction(probe, direction, by_columns(g->problem, most_columns));
    for (int64_t i = stale.first; !probe->along && i < stale.first + stale.length; i++)
        plus[i] = minus[i] = x[i];
    Slice part = moved(probe);
    double length = sqrt(moved_sum(probe, p, NULL).squares / g->n);
    if (!(length > 0))
        return false;
    double scale = probe->fixed_step > 0 ? probe->fixed_step : probe->best_tau / g->rstd / length;
    for (int64_t i = part.first; i < part.first + part.length; i++) {
        /* Rounding the outer point first leaves the inner one exact, and x midway between. */
        double outer = round_to(x[i] + copysign(scale * p[i], x[i]), &format);
        double step = copysign(outer - x[i], p[i]);
        plus[i] = round_to(x[i] + step, &format);
        minus[i] = round_to(x[i] - step, &format);
        p[i] = (plus[i] - minus[i]) / 2;
    }
    probe->tau = sqrt(moved_sum(probe, p, NULL).squares / g->n) * g->rstd;
    return probe->tau > 0 && probe->tau < 0.5;
}

void probe_store(const Probe *probe, const Values *to, const double *from) {
    Slice group = probe->base->slice;
    if (probe->along)
        values_store(to, group, from);
    else
        values_store(to, slice_run(slice_index(group, probe->element), 1), from + probe->element);
}

/* Along any line rstd is a Legendre series, whose coefficients are at most 1. */
static double truncation(const Probe *probe) {
    const Group *g = probe->base;
    if (g->frozen)
        return 0;
    double level = g->centered ? moved_sum(probe, probe->p, NULL).total / g->n : 0;
    double along_p =
        fabs(moved_sum(probe, probe->w, probe->p).total - level * probe->sum_w) * g->rstd;
    double tau = probe->tau;
    return (tau * fabs(probe->sum_w_xhat) + along_p) * tau * tau / (1 - tau * tau);
}

/* `zero` is what a gradient of all zeros would have given in place of `got`. */
static bool tally(Comparison *comparison, double got, double zero, double want, double bound,
                  int64_t index) {
    if (!(bound < INFINITY))
        return false; /* an unbounded budget, or a gradient that overflows its dtype */
    double error = fabs(got - want);
    double score = error <= 0 ? 0 : error / bound >= 0 ? error / bound : INFINITY;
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

VECTORIZED static void change_terms(const Group *g, Point plus, Point minus, double *terms) {
    for (int64_t i = 0; i < g->size; i++)
        terms[i] = change_term(g->dy[i], plus.y[i], minus.y[i]);
}

VECTORIZED static void rounding_terms(const Group *g, Point plus, Point minus, double *terms) {
    for (int64_t i = 0; i < g->size; i++)
        terms[i] = rounding_term(g->dy[i], plus.e_y[i], minus.e_y[i]);
}

void probe_judge(const Probe *probe, Point plus, Point minus, Differences *differences) {
    const Group *g = probe->base;
    change_terms(g, plus, minus, probe->terms);
    double want = group_total(g, probe->terms, NULL);
    Sum got = moved_sum(probe, probe->dx, probe->p);
    double length = moved_sum(probe, probe->p, NULL).size;
    rounding_terms(g, plus, minus, probe->terms);
    double bound = group_total(g, probe->terms, NULL);
    bound += truncation(probe) + moved_sum(probe, probe->e_dx, probe->p).size;
    if (probe->rule.set && bound < INFINITY)
        bound =
            probe->rule.atol * length + probe->rule.rtol * (probe->along ? got.size : fabs(want));
    if (isnan(got.total) && probe->has_nan)
        bound = 0; /* NaN never passes */
    /* Per unit of step, a single column reads as that element of the gradient. */
    if (tally(&differences->of[DX], got.total / length, 0, want / length, bound / length,
              slice_index(g->slice, probe->element)))
        differences->along = probe->along;
}

bool parameter_probe_open(ParameterProbe *probe, const CaseData *p, Pool *pool) {
    return parameter_totals_open(&probe->estimate, p, pool) &&
           parameter_totals_open(&probe->rounding, p, pool);
}

void parameter_probe_add(const ParameterProbe *probe, const Group *g, Point plus, Point minus) {
    change_terms(g, plus, minus, g->terms);
    parameter_sums_add(&probe->estimate, g, g->terms);
    rounding_terms(g, plus, minus, g->terms);
    parameter_sums_add(&probe->rounding, g, g->terms);
}

void parameter_probe_judge(const ParameterProbe *probe, const Oracle *o, TensorId tensor,
                           const Values *got, const double *steps, Rule rule,
                           Differences *differences) {
    const Values *before = &o->problem->inputs.of[tensor];
    for (int64_t param = 0; param < got->count; param++) {
        double step = steps ? steps[param] : 1;
        double addend = before->data ? values_at(before, param) : 0;
        double value = values_at(got, param);
        double want = probe->estimate.total[param] / step;
        double bound = probe->rounding.total[param] / step + o->budget[tensor][param] +
                       half_ulp(value, &DTYPES[got->dtype]);
        if (rule.set && bound < INFINITY)
            bound = rule.atol + rule.rtol * fabs(want);
        tally(&differences->of[tensor], value, addend, want + addend, bound, param);
    }
}

Outcome differences_outcome(const Differences *differences) {
    Outcome outcome = OUTCOME_NOT_RUN;
    FOR_EACH_TENSOR (tensor, GRADIENTS) {
        const Comparison *comparison = &differences->of[tensor];
        if (comparison->count || comparison->unbounded)
            outcome = MAX(outcome, comparison_outcome(comparison));
    }
    return outcome == OUTCOME_NOT_RUN ? OUTCOME_INCONCLUSIVE : outcome;
}
