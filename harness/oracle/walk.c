#include "oracle/walk.h"

#include "oracle/stages/normalize.h"

bool oracle_open(Oracle *o, CaseData *p) {
    *o = (Oracle){.problem = p, .spare = pool_take(&p->pool, p->view.group_size, sizeof(double))};
    FOR_EACH_TENSOR (tensor,
                     SAVED_STATISTICS | RUNNING_STATISTICS | TENSOR(DGAMMA) | TENSOR(DBETA)) {
        int64_t count = p->tensors & TENSOR(tensor) ? tensor_elements(&p->block, tensor) : 0;
        o->value[tensor] = pool_take(&p->pool, count, sizeof(double));
        o->budget[tensor] = pool_take(&p->pool, count, sizeof(double));
    }
    return group_open(&o->group, p, &p->pool);
}

void oracle_set_apart(Oracle *copy, Pool *pool) {
    copy->spare = pool_take(pool, copy->problem->view.group_size, sizeof(double));
    group_open(&copy->group, copy->problem, pool);
}

static void save_group(const Group *g) {
    const Values *of = g->problem->inputs.of;
    if (of[Y].data)
        values_store(&of[Y], g->slice, g->y);
    if (of[SUM].data)
        values_store(&of[SUM], g->slice, g->x);
    if (of[MEAN].data)
        values_store(&of[MEAN], slice_run(g->index, 1), &g->mean);
    if (of[RSTD].data)
        values_store(&of[RSTD], slice_run(g->index, 1), &g->rstd);
}

void oracle_save_forward(Oracle *o) {
    for (int64_t index = 0; !o->saved && index < o->problem->view.groups; index++) {
        group_load(&o->group, &o->problem->inputs, index);
        reference_forward(&o->group);
        save_group(&o->group);
    }
    o->saved = true;
}

void apply_tolerance(const Tolerance *tolerance, const double *value, double *budget,
                     int64_t count) {
    const Rule *rule = &tolerance->rule;
    for (int64_t i = 0; rule->set && i < count; i++)
        budget[i] = rule->atol + rule->rtol * fabs(value[i]);
    for (int64_t i = 0; tolerance->slack > 0 && i < count; i++)
        budget[i] *= tolerance->slack;
}

/* The new values of one running statistic, and their errors, summed for each channel. */
typedef struct {
    ParameterSums fresh, error;
} Update;

/* The sums that a walk keeps, by name and as a list. */
typedef union {
    Update running[2];
    struct {
        ParameterSums dgamma, dbeta;
        DgammaTerms terms;
    };
    ParameterSums all[5];
} Sums;

/* What a walk leaves out of each group, when nobody will look at it. */
typedef enum { WITH_ALL, WITHOUT_DY, WITHOUT_Y } Scope;

typedef struct {
    Oracle *oracle;
    const Variant *variant;
    Visitor *visit;
    void *context;
    Direction direction;
    int64_t first, end; /* of the groups */
    Scope scope;
    bool saves, whole;
    Sums sums;
    Oracle own; /* for a part that runs beside others */
    Pool pool;
} Walk;

static void depart(const Variant *variant, Group *g, Step step) {
    if (variant)
        variant->apply(variant->context, g, step);
}

static bool show(const Walk *walk, TensorId tensor, Slice slice, const double *value,
                 double *budget) {
    const CaseData *p = walk->oracle->problem;
    if (!(p->tensors & TENSOR(tensor)))
        return true;
    apply_tolerance(&p->settings.of[tensor], value, budget, slice.length * slice.pieces);
    return walk->visit(walk->context, &(Expected){tensor, slice, value, budget});
}

static bool show_whole(const Walk *walk, TensorSet tensors) {
    const Oracle *o = walk->oracle;
    FOR_EACH_TENSOR (tensor, tensors)
        if (!show(walk, tensor, slice_run(0, tensor_elements(&o->problem->block, tensor)),
                  o->value[tensor], o->budget[tensor]))
            return false;
    return true;
}

static void find_statistics(Oracle *o, int64_t index, const Variant *variant, Scope scope) {
    Group *g = &o->group;
    (scope == WITHOUT_DY ? group_load_forward : group_load)(g, &o->problem->inputs, index);
    depart(variant, g, AFTER_LOAD);
    reference_statistics(g);
    depart(variant, g, AFTER_STATISTICS);
    budget_statistics(g);
}

static void normalize(Group *g, const Variant *variant, Scope scope) {
    (scope == WITHOUT_Y ? reference_xhat : reference_normalize)(g);
    (scope == WITHOUT_Y ? budget_xhat : budget_normalize)(g);
    depart(variant, g, AFTER_NORMALIZE);
}

static void update_add(const Update *update, const Group *g, double value, double error) {
    const CaseData *p = g->problem;
    double weight = OPS[p->c.op].across_batch ? 1 : (double)sample_repeats(p, g->sample);
    update->fresh.total[g->param] += weight * value;
    update->fresh.size[g->param] += weight * fabs(value);
    update->fresh.squares[g->param] += weight * value * value;
    update->error.total[g->param] += weight * (error + g->precision.few * fabs(value));
}

static void update_finish(Oracle *o, TensorId tensor, const Update *update) {
    const CaseData *p = o->problem;
    const Precision *precision = &o->group.precision;
    Chain samples = {1, 1}; /* instance norm averages over the batch */
    if (!OPS[p->c.op].across_batch)
        samples = (Chain){(double)p->c.shape.dims[0], (double)p->view.N};
    double share = p->c.momentum / samples.terms;
    for (int64_t channel = 0; channel < p->view.G; channel++) {
        double old = values_at(&p->inputs.of[tensor], channel);
        Sum fresh = parameter_sum(&update->fresh, channel);
        o->value[tensor][channel] = (1 - p->c.momentum) * old + share * fresh.total;
        o->budget[tensor][channel] =
            share * (update->error.total[channel] + sum_error(fresh, samples, precision->u)) +
            precision->few * fabs(old) + precision->tiny;
    }
}

static bool show_normalized(void *context, Group *g) {
    const Walk *walk = context;
    Oracle *o = walk->oracle;
    TensorSet tensors = o->problem->tensors;
    normalize(g, walk->variant, walk->scope);
    if (walk->saves)
        save_group(g);
    if (tensors & TENSOR(MEAN)) {
        o->value[MEAN][g->index] = g->mean;
        o->budget[MEAN][g->index] = g->e_mean;
    }
    if (tensors & TENSOR(RSTD)) {
        o->value[RSTD][g->index] = g->rstd;
        o->budget[RSTD][g->index] = g->rstd * g->rel;
    }
    for (int64_t i = 0; (tensors & TENSOR(SUM)) && i < g->size; i++)
        o->spare[i] = g->precision.u * fabs(g->x[i]) + g->precision.tiny;
    return show(walk, SUM, g->slice, g->x, o->spare) && show(walk, Y, g->slice, g->y, g->e_y);
}

static bool updates_running(const CaseData *p) {
    return (p->tensors & RUNNING_STATISTICS) && !case_frozen(&p->c);
}

static bool step_forward(Walk *walk, int64_t index) {
    Group *g = &walk->oracle->group;
    find_statistics(walk->oracle, index, walk->variant, walk->scope);
    if (!(walk->scope == WITH_ALL
              ? show_normalized(walk, g)
              : group_in_pieces(g, ONLY_INPUTS, TENSOR(X) | TENSOR(Y), show_normalized, walk)))
        return false;
    if (updates_running(g->problem)) {
        double unbias = g->n / (g->n - 1);
        update_add(&walk->sums.running[0], g, g->mean, g->e_mean);
        update_add(&walk->sums.running[1], g, g->var * unbias, g->e_var * unbias);
    }
    return true;
}

static bool finish_forward(const Walk *walk) {
    Oracle *o = walk->oracle;
    bool updates = updates_running(o->problem);
    if (!o->problem->view.elements)
        return true; /* the statistics of an empty batch have no value */
    if (updates) {
        update_finish(o, RUNNING_MEAN, &walk->sums.running[0]);
        update_finish(o, RUNNING_VAR, &walk->sums.running[1]);
    }
    return show_whole(walk, SAVED_STATISTICS | (updates ? RUNNING_STATISTICS : 0));
}

/* Adds dsum, and what dx held before a +=; to `added` too, if there is one. */
static void add_to_dx(Oracle *o, double *added) {
    Group *g = &o->group;
    FOR_EACH_TENSOR (tensor, TENSOR(DSUM) | TENSOR(DX)) {
        const Values *addend = &o->problem->inputs.of[tensor];
        if (!addend->data)
            continue;
        values_load(addend, g->slice, g->terms);
        for (int64_t i = 0; i < g->size; i++) {
            g->e_dx[i] = budget_after_adding(g->dx[i], g->e_dx[i], g->terms[i], (Chain){1, 1},
                                             g->precision.u, g->precision.format);
            g->dx[i] += g->terms[i];
        }
        for (int64_t i = 0; added && i < g->size; i++)
            added[i] += g->terms[i];
    }
}

static void backward_group(Oracle *o, int64_t index, const Variant *variant, Scope scope) {
    Group *g = &o->group;
    find_statistics(o, index, variant, scope);
    normalize(g, variant, scope);
    reference_means(g);
    depart(variant, g, AFTER_MEANS);
    reference_dx(g);
    budget_dx(g);
    add_to_dx(o,
              scope == WITH_ALL ? memset(o->spare, 0, (size_t)g->size * sizeof *o->spare) : NULL);
    depart(variant, g, AFTER_DX);
}

void oracle_gradient(Oracle *o, int64_t index) {
    Group *g = &o->group;
    backward_group(o, index, NULL, WITH_ALL);
    apply_tolerance(&o->problem->settings.of[DX], g->dx, g->e_dx, g->size);
}

static void finish_parameter(Oracle *o, TensorId tensor, int64_t param, double value, double error,
                             Chain chain) {
    const Values *before = &o->problem->inputs.of[tensor];
    if (!(o->problem->tensors & TENSOR(tensor)))
        return;
    if (before->data) {
        double addend = values_at(before, param);
        error = budget_after_adding(value, error, addend, chain, o->group.precision.u,
                                    &DTYPES[before->dtype]);
        value += addend;
    }
    o->value[tensor][param] = value;
    o->budget[tensor][param] = error;
}

static bool add_to_parameters(void *context, Group *g) {
    const Sums *sums = context;
    reference_parameter_gradients(g, &sums->dgamma, &sums->dbeta);
    budget_dgamma_add(g, &sums->terms);
    return true;
}

static bool step_backward(Walk *walk, int64_t index) {
    Group *g = &walk->oracle->group;
    backward_group(walk->oracle, index, walk->variant, walk->scope);
    return show(walk, DX, g->slice, g->dx, g->e_dx) &&
           group_in_pieces(g, WITH_XHAT, TENSOR(X) | TENSOR(DY), add_to_parameters, &walk->sums);
}

static bool finish_backward(const Walk *walk) {
    Oracle *o = walk->oracle;
    const CaseData *p = o->problem;
    const Group *g = &o->group;
    const Sums *sums = &walk->sums;
    double parameters = (double)p->view.parameters;
    Chain chain = {(double)case_elements(&p->c) / parameters,
                   (double)p->view.elements / parameters};
    double u = g->precision.u;
    double tiny = g->precision.tiny;
    for (int64_t param = 0; param < p->view.parameters; param++) {
        Sum scale = parameter_sum(&sums->dgamma, param);
        Sum shift = parameter_sum(&sums->dbeta, param);
        finish_parameter(o, DGAMMA, param, scale.total,
                         budget_dgamma(&sums->terms, scale, param, chain, u), chain);
        finish_parameter(o, DBETA, param, shift.total, sum_error(shift, chain, u) + tiny, chain);
    }
    return show_whole(walk, TENSOR(DGAMMA) | TENSOR(DBETA));
}

static int sums_kept(const Walk *walk) {
    return walk->direction == BACKWARD ? 5 : updates_running(walk->oracle->problem) ? 4 : 0;
}

static void walk_part(void *walks, int part) {
    Walk *walk = (Walk *)walks + part;
    const CaseData *p = walk->oracle->problem;
    if (part > 0) {
        walk->own = *walk->oracle;
        walk->oracle = &walk->own;
        oracle_set_apart(&walk->own, &walk->pool);
    }
    for (int i = 0; i < sums_kept(walk); i++)
        (&walk->sums.all[i] == &walk->sums.terms.carried
             ? parameter_totals_open
             : parameter_sums_open)(&walk->sums.all[i], p, &walk->pool);
    Group *g = &walk->oracle->group;
    g->keeps_parameters = !walk->variant;
    walk->whole = !walk->pool.exhausted;
    for (int64_t index = walk->first; walk->whole && p->view.elements && index < walk->end; index++)
        walk->whole =
            walk->direction == FORWARD ? step_forward(walk, index) : step_backward(walk, index);
    g->keeps_parameters = g->has_parameters = false;
}

static bool walk_all(CaseData *p, Walk *walks, int parts) {
    parallel_for(p->settings.threads, parts, walk_part, walks);
    bool whole = true;
    for (int part = 0; part < parts; part++) {
        whole &= walks[part].whole;
        for (int i = 0; whole && part > 0 && i < sums_kept(walks); i++)
            parameter_sums_merge(&walks->sums.all[i], &walks[part].sums.all[i], p->view.parameters);
    }
    whole = whole && (walks->direction == FORWARD ? finish_forward(walks) : finish_backward(walks));
    for (int part = 0; part < parts; part++) {
        p->pool.exhausted |= walks[part].pool.exhausted;
        pool_free(&walks[part].pool);
    }
    return whole;
}

bool oracle_walk(Oracle *o, Direction direction, const Variant *variant, Visitor *visit,
                 void *context) {
    Walk walk = {o, variant, visit, context, direction, .end = o->problem->view.groups};
    return walk_all(o->problem, &walk, 1);
}

bool oracle_walk_parts(Oracle *o, Direction direction, Visitor *visit, void *contexts,
                       size_t size) {
    Walk walks[MOST_PARTS] = {0};
    Oracle shared = *o; /* the first part changes `o` while the others copy this */
    int parts = part_count(o->problem);
    int64_t groups = o->problem->view.groups;
    bool saves = direction == FORWARD && !o->saved;
    for (int part = 0; part < parts; part++)
        walks[part] = (Walk){part ? &shared : o,
                             NULL,
                             visit,
                             (char *)contexts + (size_t)part * size,
                             direction,
                             part_start(groups, part, parts),
                             part_start(groups, part + 1, parts),
                             direction == FORWARD ? WITHOUT_DY : WITHOUT_Y,
                             .saves = saves};
    bool whole = walk_all(o->problem, walks, parts);
    o->saved |= saves && whole && o->problem->view.elements;
    return whole;
}

bool oracle_walk_group(Oracle *o, Direction direction, const Variant *variant, int64_t index,
                       Visitor *visit, void *context) {
    Walk walk = {o, variant, visit, context, .direction = direction};
    Group *g = &o->group;
    if (direction == BACKWARD) {
        backward_group(o, index, variant, WITH_ALL);
        return show(&walk, DX, g->slice, g->dx, g->e_dx);
    }
    find_statistics(o, index, variant, WITH_ALL);
    bool whole = show_normalized(&walk, g);
    FOR_EACH_TENSOR (tensor, SAVED_STATISTICS & o->problem->tensors)
        whole = whole && show(&walk, tensor, slice_run(index, 1), &o->value[tensor][index],
                              &o->budget[tensor][index]);
    return whole;
}
