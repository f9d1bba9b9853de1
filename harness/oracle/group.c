#include "oracle/group.h"

#include "oracle/budget.h"

bool group_open(Group *g, const Problem *p, Pool *pool) {
    *g = (Group){.problem = p,
                 .centered = OPS[p->c.op].centered,
                 .frozen = case_frozen(&p->c),
                 .size = p->view.group_size,
                 .n = (double)case_view(&p->c).group_size,
                 .precision = precision_of(p->c.dtype, p->conventions)};
    double **arrays[] = {&g->x,  &g->gamma, &g->beta,   &g->dy,  &g->xhat, &g->y,    &g->w,
                         &g->dx, &g->e_x,   &g->e_xhat, &g->e_y, &g->e_dx, &g->terms};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = pool_take(pool, g->size, sizeof(double));
    return !pool->exhausted;
}

/* Gives each element its entry of gamma or beta, plus `bias`. */
VECTORIZED static void spread(const Group *g, const Values *values, double bias, double *to) {
    const View *v = &g->problem->view;
    if (values->data && v->D == g->size) {
        values_load(values, slice_run(g->param, v->D), to);
        for (int64_t i = 0; bias != 0 && i < g->size; i++)
            to[i] += bias;
        return;
    }
    int64_t entries = values->data ? v->D : 1;
    int64_t run = g->size / entries;
    for (int64_t d = 0; d < entries; d++) {
        double value = (values->data ? values_at(values, g->param + d) : 0) + bias;
        for (int64_t i = 0; i < run; i++)
            to[d * run + i] = value;
    }
}

void group_load(Group *g, const Tensors *inputs, int64_t index) {
    const Problem *p = g->problem;
    const Values *of = inputs->of;
    int64_t channel = index % p->view.G;
    bool loaded = g->has_parameters && g->param == channel * p->view.D;
    g->has_parameters = g->keeps_parameters;
    g->index = index;
    g->sample = index / p->view.G;
    g->param = channel * p->view.D;
    g->slice = problem_slice(p, index);
    g->eps = p->c.eps;
    values_load(&of[X], g->slice, g->x);
    if (of[RESIDUAL].data) {
        values_load(&of[RESIDUAL], g->slice, g->terms);
        for (int64_t i = 0; i < g->size; i++)
            g->x[i] += g->terms[i];
    }
    if (!loaded) {
        spread(g, &of[GAMMA], !of[GAMMA].data || (p->conventions & NC_ZERO_CENTERED_GAMMA),
               g->gamma);
        spread(g, &of[BETA], 0, g->beta);
    }
    if (of[DY].data)
        values_load(&of[DY], g->slice, g->dy);
    if (g->frozen) {
        g->mean = values_at(&of[RUNNING_MEAN], channel);
        g->var = values_at(&of[RUNNING_VAR], channel);
    }
}

enum { LANES = 8, LEAF = 1024 };

static inline void add_term(Sum *sum, double t) {
    sum->total += t;
    sum->size += fabs(t);
    sum->squares += t * t;
}

static Sum weighted(Sum a, double a_weight, Sum b, double b_weight) {
    return (Sum){a.total * a_weight + b.total * b_weight, a.size * a_weight + b.size * b_weight,
                 a.squares * a_weight + b.squares * b_weight};
}

/* The lanes are spelled out so that the order of additions is the same on every processor. */
VECTORIZED static Sum sum_in_lanes(const double *t, int64_t count) {
    double total[LANES] = {0};
    double size[LANES] = {0};
    double squares[LANES] = {0};
    for (int64_t i = 0; i < count; i += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            total[lane] += t[i + lane];
            size[lane] += fabs(t[i + lane]);
            squares[lane] += t[i + lane] * t[i + lane];
        }
    Sum sum = {0};
    for (int lane = 0; lane < LANES; lane++)
        sum = weighted(sum, 1, (Sum){total[lane], size[lane], squares[lane]}, 1);
    return sum;
}

/* Pairwise, so that the reference's own error stays far below an f64 subject's budget. */
static Sum sum_of(const double *t, int64_t count) {
    if (count > LEAF) {
        int64_t half = count / 2 / LANES * LANES;
        return weighted(sum_of(t, half), 1, sum_of(t + half, count - half), 1);
    }
    int64_t even = count > 2 * LANES ? count / LANES * LANES : 0;
    Sum sum = even ? sum_in_lanes(t, even) : (Sum){0};
    for (int64_t i = even; i < count; i++)
        add_term(&sum, t[i]);
    return sum;
}

Sum group_sum_part(const Group *g, const double *terms, int64_t first, int64_t count) {
    const Problem *p = g->problem;
    if (!p->c.tile || !OPS[p->c.op].across_batch)
        return sum_of(terms + first, count);
    /* The first few samples of the block occur once more than the rest. */
    int64_t outer = p->c.shape.dims[0];
    int64_t repeats = outer / p->c.tile;
    int64_t early = MIN(MAX(outer % p->c.tile * p->view.S - first, 0), count);
    return weighted(sum_of(terms + first, early), (double)repeats + 1,
                    sum_of(terms + first + early, count - early), (double)repeats);
}

Sum group_sum(const Group *g, const double *terms) {
    return group_sum_part(g, terms, 0, g->size);
}

VECTORIZED Sum group_dot(const Group *g, const double *a, const double *b) {
    for (int64_t i = 0; i < g->size; i++)
        g->terms[i] = a[i] * b[i];
    return group_sum(g, g->terms);
}

bool parameter_sums_open(ParameterSums *sums, const Problem *p, Pool *pool) {
    sums->total = pool_zeros(pool, p->view.parameters, sizeof(double));
    sums->size = pool_zeros(pool, p->view.parameters, sizeof(double));
    sums->squares = pool_zeros(pool, p->view.parameters, sizeof(double));
    return !pool->exhausted;
}

bool parameter_totals_open(ParameterSums *sums, const Problem *p, Pool *pool) {
    *sums = (ParameterSums){.total = pool_zeros(pool, p->view.parameters, sizeof(double))};
    return !pool->exhausted;
}

void parameter_sums_merge(const ParameterSums *sums, const ParameterSums *more, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sums->total[i] += more->total[i];
    for (int64_t i = 0; sums->size && i < count; i++) {
        sums->size[i] += more->size[i];
        sums->squares[i] += more->squares[i];
    }
}

VECTORIZED void parameter_sums_add(const ParameterSums *sums, const Group *g, const double *terms) {
    const Problem *p = g->problem;
    bool across = OPS[p->c.op].across_batch;
    double weight = across ? 1 : (double)problem_repeats(p, g->sample);
    double *restrict total = sums->total + g->param;
    double *restrict size = sums->size ? sums->size + g->param : NULL;
    double *restrict squares = sums->size ? sums->squares + g->param : NULL;
    int64_t entries = p->view.D;
    int64_t run = g->size / entries;
    for (int64_t d = 0; (run > 1 || across) && d < entries; d++) {
        Sum sum = group_sum_part(g, terms, d * run, run);
        total[d] += weight * sum.total;
        if (size) {
            size[d] += weight * sum.size;
            squares[d] += weight * sum.squares;
        }
    }
    if (run > 1 || across)
        return;
    for (int64_t d = 0; !size && d < entries; d++)
        total[d] += weight * terms[d];
    for (int64_t d = 0; size && d < entries; d++) {
        total[d] += weight * terms[d];
        size[d] += weight * fabs(terms[d]);
        squares[d] += weight * terms[d] * terms[d];
    }
}
