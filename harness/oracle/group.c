#include "oracle/group.h"

#include "oracle/rounding.h"

bool group_open(Group *g, const CaseData *p, Pool *pool) {
    *g = (Group){.problem = p,
                 .centered = OPS[p->c.op].centered,
                 .frozen = case_frozen(&p->c),
                 .size = p->view.group_size,
                 .n = (double)case_view(&p->c).group_size,
                 .precision = precision_of(p->c.dtype, p->conventions)};
    double **arrays[] = {&g->x, &g->gamma, &g->beta,   &g->dy,  &g->xhat, &g->y,
                         &g->w, &g->dx,    &g->e_xhat, &g->e_y, &g->e_dx, &g->terms};
    for (int i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = pool_take(pool, g->size, sizeof(double));
    g->e_x = pool_zeros(pool, g->size, sizeof(double)); /* as it stays without a residual */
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

void group_load_forward(Group *g, const Tensors *inputs, int64_t index) {
    const CaseData *p = g->problem;
    const Values *of = inputs->of;
    int64_t channel = index % p->view.G;
    bool loaded = g->has_parameters && g->param == channel * p->view.D;
    g->has_parameters = g->keeps_parameters;
    g->index = index;
    g->sample = index / p->view.G;
    g->param = channel * p->view.D;
    g->slice = group_slice(p, index);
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
    if (g->frozen) {
        g->mean = values_at(&of[RUNNING_MEAN], channel);
        g->var = values_at(&of[RUNNING_VAR], channel);
    }
}

void group_load(Group *g, const Tensors *inputs, int64_t index) {
    group_load_forward(g, inputs, index);
    if (inputs->of[DY].data)
        values_load(&inputs->of[DY], g->slice, g->dy);
}

bool group_in_pieces(Group *g, Carried carried, TensorSet next, PieceWork *work, void *context) {
    enum { PIECE = 256 };
    const CaseData *p = g->problem;
    if (g->size <= PIECE || g->size != p->view.D || OPS[p->c.op].across_batch)
        return work(context, g);
    Group piece = *g;
    for (int64_t first = 0; first < g->size; first += PIECE) {
        piece.size = MIN(PIECE, g->size - first);
        piece.slice = slice_run(g->slice.first + first, piece.size);
        piece.param = g->param + first;
        piece.x = g->x + first;
        piece.e_x = g->e_x + first;
        piece.gamma = g->gamma + first;
        piece.beta = g->beta + first;
        piece.dy = g->dy + first;
        piece.xhat = g->xhat + (carried == WITH_XHAT ? first : 0);
        piece.e_xhat = g->e_xhat + (carried == WITH_XHAT ? first : 0);
        FOR_EACH_TENSOR (tensor, next)
            values_prefetch(&p->inputs.of[tensor], piece.slice.first + g->size, piece.size);
        if (!work(context, &piece))
            return false;
    }
    return true;
}

static Sum repeated_sum(const Group *g, const Terms *terms, int64_t first, int64_t count,
                        Wanted wanted) {
    const CaseData *p = g->problem;
    if (!p->c.tile || !OPS[p->c.op].across_batch)
        return sum_of(terms, first, count, wanted);
    /* The first few samples of the block occur once more than the rest. */
    int64_t outer = p->c.shape.dims[0];
    int64_t repeats = outer / p->c.tile;
    int64_t early = MIN(MAX(outer % p->c.tile * p->view.S - first, 0), count);
    return sum_weighted(sum_of(terms, first, early, wanted), (double)repeats + 1,
                        sum_of(terms, first + early, count - early, wanted), (double)repeats);
}

Sum group_sum_part(const Group *g, const double *terms, int64_t first, int64_t count) {
    return repeated_sum(g, &(Terms){VALUES, .a = terms}, first, count, ALL_THREE);
}

Sum group_sum(const Group *g, const double *terms) {
    return group_sum_part(g, terms, 0, g->size);
}

Sum group_dot(const Group *g, const double *a, const double *b) {
    return repeated_sum(g, &(Terms){PRODUCTS, a, .b = b}, 0, g->size, ALL_THREE);
}

double group_total(const Group *g, const double *a, const double *b) {
    return repeated_sum(g, &(Terms){b ? PRODUCTS : VALUES, a, .b = b}, 0, g->size, ONLY_TOTAL)
        .total;
}

Sum group_squared_deviations(const Group *g, Wanted wanted) {
    return repeated_sum(g, &(Terms){SQUARED_DEVIATIONS, g->x, .center = g->mean}, 0, g->size,
                        wanted);
}

bool parameter_sums_open(ParameterSums *sums, const CaseData *p, Pool *pool) {
    sums->total = pool_zeros(pool, p->view.parameters, sizeof(double));
    sums->size = pool_zeros(pool, p->view.parameters, sizeof(double));
    sums->squares = pool_zeros(pool, p->view.parameters, sizeof(double));
    return !pool->exhausted;
}

bool parameter_totals_open(ParameterSums *sums, const CaseData *p, Pool *pool) {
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
    const CaseData *p = g->problem;
    bool across = OPS[p->c.op].across_batch;
    double weight = across ? 1 : (double)sample_repeats(p, g->sample);
    double *restrict total = sums->total + g->param;
    double *restrict size = sums->size ? sums->size + g->param : NULL;
    double *restrict squares = sums->size ? sums->squares + g->param : NULL;
    int64_t entries = MIN(p->view.D, g->size); /* a piece has fewer */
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
