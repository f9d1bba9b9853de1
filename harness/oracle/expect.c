#include "oracle/expect.h"

#include "oracle/reference.h"

bool oracle_open(Oracle *o, Problem *p) {
    *o = (Oracle){.problem = p, .spare = pool_take(&p->pool, p->view.group_size, sizeof(double))};
    FOR_EACH_ROLE (role, SAVED_ROLES | RUNNING_ROLES | ROLE(DGAMMA) | ROLE(DBETA)) {
        int64_t count = p->roles & ROLE(role) ? role_elements(&p->block, role) : 0;
        o->value[role] = pool_take(&p->pool, count, sizeof(double));
        o->budget[role] = pool_take(&p->pool, count, sizeof(double));
    }
    return group_open(&o->group, p, &p->pool);
}

void oracle_save_forward(Oracle *o) {
    const Problem *p = o->problem;
    const Values *of = p->inputs.of;
    Group *g = &o->group;
    for (int64_t index = 0; index < p->view.groups; index++) {
        group_load(g, &p->inputs, index);
        reference_forward(g);
        values_store(&of[Y], g->slice, g->y);
        if (of[SUM].data)
            values_store(&of[SUM], g->slice, g->x);
        if (of[MEAN].data)
            values_store(&of[MEAN], slice_run(index, 1), &g->mean);
        if (of[RSTD].data)
            values_store(&of[RSTD], slice_run(index, 1), &g->rstd);
    }
}

void apply_tolerance(const Tolerance *tolerance, const double *value, double *budget,
                     int64_t count) {
    const Rule *rule = &tolerance->rule;
    for (int64_t i = 0; rule->set && i < count; i++)
        budget[i] = rule->atol + rule->rtol * fabs(value[i]);
    for (int64_t i = 0; tolerance->slack > 0 && i < count; i++)
        budget[i] *= tolerance->slack;
}

typedef struct {
    Oracle *oracle;
    const Variant *variant;
    Visitor *visit;
    void *context;
    Pool pool;
} Walk;

static void depart(const Variant *variant, Group *g, Step step) {
    if (variant)
        variant->apply(variant->context, g, step);
}

static bool show(const Walk *walk, Role role, Slice slice, const double *value, double *budget) {
    const Problem *p = walk->oracle->problem;
    if (!(p->roles & ROLE(role)))
        return true;
    apply_tolerance(&p->settings.of[role], value, budget, slice.length * slice.pieces);
    return walk->visit(walk->context, &(Expected){role, slice, value, budget});
}

static bool show_whole(const Walk *walk, Roles roles) {
    const Oracle *o = walk->oracle;
    FOR_EACH_ROLE (role, roles)
        if (!show(walk, role, slice_run(0, role_elements(&o->problem->block, role)), o->value[role],
                  o->budget[role]))
            return false;
    return true;
}

static void forward_group(Oracle *o, int64_t index, const Variant *variant) {
    Group *g = &o->group;
    group_load(g, &o->problem->inputs, index);
    depart(variant, g, AFTER_LOAD);
    reference_statistics(g);
    depart(variant, g, AFTER_STATISTICS);
    budget_statistics(g);
    reference_normalize(g);
    budget_normalize(g);
    depart(variant, g, AFTER_NORMALIZE);
}

/* The new values of one running statistic, and their errors, summed for each channel. */
typedef struct {
    Sum *fresh;
    double *error;
} Update;

static void update_add(const Update *update, const Group *g, double value, double error) {
    const Problem *p = g->problem;
    double weight = OPS[p->c.op].across_batch ? 1 : (double)problem_repeats(p, g->sample);
    Sum *sum = &update->fresh[g->param];
    sum->total += weight * value;
    sum->size += weight * fabs(value);
    sum->squares += weight * value * value;
    update->error[g->param] += weight * (error + g->precision.few * fabs(value));
}

static void update_finish(Oracle *o, Role role, const Update *update) {
    const Problem *p = o->problem;
    const Precision *precision = &o->group.precision;
    Chain samples = {1, 1}; /* instance norm averages over the batch */
    if (!OPS[p->c.op].across_batch)
        samples = (Chain){(double)p->c.shape.dims[0], (double)p->view.N};
    double share = p->c.momentum / samples.terms;
    for (int64_t channel = 0; channel < p->view.G; channel++) {
        double old = values_at(&p->inputs.of[role], channel);
        Sum fresh = update->fresh[channel];
        o->value[role][channel] = (1 - p->c.momentum) * old + share * fresh.total;
        o->budget[role][channel] =
            share * (update->error[channel] + sum_error(fresh, samples, precision->u)) +
            precision->few * fabs(old) + precision->tiny;
    }
}

static bool show_forward_group(const Walk *walk) {
    Oracle *o = walk->oracle;
    const Group *g = &o->group;
    Roles roles = o->problem->roles;
    if (roles & ROLE(MEAN)) {
        o->value[MEAN][g->index] = g->mean;
        o->budget[MEAN][g->index] = g->e_mean;
    }
    if (roles & ROLE(RSTD)) {
        o->value[RSTD][g->index] = g->rstd;
        o->budget[RSTD][g->index] = g->rstd * g->rel;
    }
    for (int64_t i = 0; (roles & ROLE(SUM)) && i < g->size; i++)
        o->spare[i] = g->precision.u * fabs(g->x[i]) + g->precision.tiny;
    return show(walk, SUM, g->slice, g->x, o->spare) && show(walk, Y, g->slice, g->y, g->e_y);
}

static bool walk_forward(Walk *walk) {
    Oracle *o = walk->oracle;
    const Problem *p = o->problem;
    const Group *g = &o->group;
    if (!p->view.elements)
        return true; /* the statistics of an empty batch have no value */
    bool updates = (p->roles & RUNNING_ROLES) && !g->frozen;
    Update running[2];
    for (int i = 0; i < COUNT_OF(running); i++)
        running[i] = (Update){pool_zeros(&walk->pool, updates * p->view.G, sizeof(Sum)),
                              pool_zeros(&walk->pool, updates * p->view.G, sizeof(double))};
    if (walk->pool.exhausted)
        return false;
    for (int64_t index = 0; index < p->view.groups; index++) {
        forward_group(o, index, walk->variant);
        if (!show_forward_group(walk))
            return false;
        if (updates) {
            double unbias = g->n / (g->n - 1);
            update_add(&running[0], g, g->mean, g->e_mean);
            update_add(&running[1], g, g->var * unbias, g->e_var * unbias);
        }
    }
    if (updates) {
        update_finish(o, RUNNING_MEAN, &running[0]);
        update_finish(o, RUNNING_VAR, &running[1]);
    }
    return show_whole(walk, SAVED_ROLES | (updates ? RUNNING_ROLES : 0));
}

/* Adds dsum, and what dx held before a +=. */
static void add_to_dx(Oracle *o) {
    Group *g = &o->group;
    memset(o->spare, 0, (size_t)g->size * sizeof *o->spare);
    FOR_EACH_ROLE (role, ROLE(DSUM) | ROLE(DX)) {
        const Values *addend = &o->problem->inputs.of[role];
        if (!addend->data)
            continue;
        values_load(addend, g->slice, g->terms);
        for (int64_t i = 0; i < g->size; i++) {
            g->e_dx[i] = budget_after_adding(g->dx[i], g->e_dx[i], g->terms[i], 1, g->precision.u,
                                             g->precision.format);
            g->dx[i] += g->terms[i];
            o->spare[i] += g->terms[i];
        }
    }
}

static void backward_group(Oracle *o, int64_t index, const Variant *variant) {
    Group *g = &o->group;
    forward_group(o, index, variant);
    reference_means(g);
    depart(variant, g, AFTER_MEANS);
    reference_dx(g);
    budget_dx(g);
    add_to_dx(o);
    depart(variant, g, AFTER_DX);
}

void oracle_gradient(Oracle *o, int64_t index) {
    Group *g = &o->group;
    backward_group(o, index, NULL);
    apply_tolerance(&o->problem->settings.of[DX], g->dx, g->e_dx, g->size);
}

static void finish_parameter(Oracle *o, Role role, int64_t param, double value, double error,
                             Chain chain) {
    const Values *before = &o->problem->inputs.of[role];
    if (!(o->problem->roles & ROLE(role)))
        return;
    if (before->data) {
        double addend = values_at(before, param);
        error = budget_after_adding(value, error, addend, chain.terms, o->group.precision.u,
                                    &DTYPES[before->dtype]);
        value += addend;
    }
    o->value[role][param] = value;
    o->budget[role][param] = error;
}

static bool walk_backward(Walk *walk) {
    Oracle *o = walk->oracle;
    const Problem *p = o->problem;
    Group *g = &o->group;
    ParameterSums dgamma;
    ParameterSums dbeta;
    DgammaTerms terms;
    ParameterSums *all[] = {&dgamma, &dbeta, &terms.with_x, &terms.with_mean, &terms.carried};
    for (int i = 0; i < COUNT_OF(all); i++)
        if (!parameter_sums_open(all[i], p, &walk->pool))
            return false;
    for (int64_t index = 0; p->view.elements && index < p->view.groups; index++) {
        backward_group(o, index, walk->variant);
        if (!show(walk, DX, g->slice, g->dx, g->e_dx))
            return false;
        reference_parameter_gradients(g, &dgamma, &dbeta);
        budget_dgamma_add(g, &terms);
    }
    double parameters = (double)p->view.parameters;
    Chain chain = {(double)case_elements(&p->c) / parameters,
                   (double)p->view.elements / parameters};
    double u = g->precision.u;
    double tiny = g->precision.tiny;
    for (int64_t param = 0; param < p->view.parameters; param++) {
        Sum scale = parameter_sum(&dgamma, param);
        Sum shift = parameter_sum(&dbeta, param);
        finish_parameter(o, DGAMMA, param, scale.total,
                         budget_dgamma(&terms, scale, param, chain, u), chain);
        finish_parameter(o, DBETA, param, shift.total, sum_error(shift, chain, u) + tiny, chain);
    }
    return show_whole(walk, ROLE(DGAMMA) | ROLE(DBETA));
}

bool oracle_walk(Oracle *o, Direction direction, const Variant *variant, Visitor *visit,
                 void *context) {
    Walk walk = {o, variant, visit, context, {0}};
    bool whole = direction == FORWARD ? walk_forward(&walk) : walk_backward(&walk);
    o->problem->pool.exhausted |= walk.pool.exhausted;
    pool_free(&walk.pool);
    return whole;
}

bool oracle_walk_group(Oracle *o, Direction direction, const Variant *variant, int64_t index,
                       Visitor *visit, void *context) {
    Walk walk = {o, variant, visit, context, {0}};
    Group *g = &o->group;
    if (direction == BACKWARD) {
        backward_group(o, index, variant);
        return show(&walk, DX, g->slice, g->dx, g->e_dx);
    }
    forward_group(o, index, variant);
    bool whole = show_forward_group(&walk);
    FOR_EACH_ROLE (role, SAVED_ROLES & o->problem->roles)
        whole = whole && show(&walk, role, slice_run(index, 1), &o->value[role][index],
                              &o->budget[role][index]);
    return whole;
}
