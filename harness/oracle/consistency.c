#include "oracle/differences.h"
#include "oracle/reference.h"

/* Each direction costs two calls of the subject, so columns are taken only while they are fewer. */
enum { MOST_COLUMNS = 6 };

/* The plus side and the minus side of a difference. */
typedef struct {
    Oracle *oracle;
    OwnForward forward;
    Tensors inputs[2];
    Values y[2];
    Group groups[2];
    Pool pool;
} Pair;

static Values copy_of(const Values *values, Pool *pool) {
    Values copy = *values;
    copy.data = pool_take(pool, 1, values_bytes(values));
    if (copy.data)
        memcpy(copy.data, values->data, values_bytes(values));
    return copy;
}

/* Gives both sides the problem's inputs, with their own copy of the one to be moved. */
static bool pair_reset(Pair *pair, Role moved) {
    const Tensors *inputs = &pair->oracle->problem->inputs;
    for (int side = 0; side < 2; side++) {
        pair->inputs[side] = *inputs;
        pair->inputs[side].of[moved] = copy_of(&inputs->of[moved], &pair->pool);
    }
    return !pair->pool.exhausted;
}

static bool pair_run(const Pair *pair) {
    return pair->forward.run(pair->forward.context, &pair->inputs[0], &pair->y[0]) &&
           pair->forward.run(pair->forward.context, &pair->inputs[1], &pair->y[1]);
}

VECTORIZED static void allow_store(const Group *g) {
    const DtypeInfo format = *g->precision.format;
    for (int64_t i = 0; i < g->size; i++)
        g->e_y[i] += half_ulp(fabs(g->y[i]) + g->e_y[i], &format);
}

/* The subject's y for one group, with the error that a correct forward may have there. */
static Point pair_point(Pair *pair, int side, int64_t index) {
    Group *g = &pair->groups[side];
    group_load_forward(g, &pair->inputs[side], index);
    reference_forward(g);
    budget_forward(g);
    apply_tolerance(&g->problem->settings.of[Y], g->y, g->e_y, g->size);
    allow_store(g);
    values_load(&pair->y[side], g->slice, g->y);
    return (Point){g->y, g->e_y};
}

/* A group that is probed, with its own oracle to keep its gradient from one direction to the next.
 */
typedef struct {
    Oracle oracle;
    Probe probe;
    double *x; /* without the residual, which stays as it is */
    bool stepped;
} Probed;

static bool probed_open(Probed *probed, Pair *pair, const Values *dx, int64_t index) {
    Oracle *o = &probed->oracle;
    *o = *pair->oracle;
    const Problem *p = o->problem;
    probed->x = pool_take(&pair->pool, p->view.group_size, sizeof(double));
    if (!group_open(&o->group, p, &pair->pool) ||
        !probe_open(&probed->probe, o, p->c.dtype, &pair->pool))
        return false;
    oracle_gradient(o, index);
    probe_enter(&probed->probe, o, dx, o->group.e_y);
    values_load(&p->inputs.of[X], o->group.slice, probed->x);
    return true;
}

/* Groups are independent, so one pair of calls serves all of them. */
static bool probe_groups_of(Pair *pair, Probed *all, int64_t count, Differences *differences) {
    for (int64_t direction = 0; direction < probe_directions(pair->oracle->problem, MOST_COLUMNS);
         direction++) {
        for (Probed *g = all; g < all + count; g++) {
            g->stepped = probe_step(&g->probe, direction, MOST_COLUMNS, g->x);
            values_store(&pair->inputs[0].of[X], g->oracle.group.slice,
                         g->stepped ? g->probe.plus : g->x);
            values_store(&pair->inputs[1].of[X], g->oracle.group.slice,
                         g->stepped ? g->probe.minus : g->x);
        }
        if (!pair_run(pair))
            return false;
        for (const Probed *g = all; g < all + count; g++)
            if (g->stepped)
                probe_judge(&g->probe, pair_point(pair, 0, g->oracle.group.index),
                            pair_point(pair, 1, g->oracle.group.index), differences);
    }
    return true;
}

static bool probe_dx(Pair *pair, const Values *dx, Differences *differences) {
    const Problem *p = pair->oracle->problem;
    int64_t count = probe_groups(p);
    Probed *all = pool_take(&pair->pool, count, sizeof *all);
    bool done = pair_reset(pair, X);
    for (int64_t number = 0; done && number < count; number++)
        done = probed_open(&all[number], pair, dx, probe_group(p, number));
    pair->groups[0].keeps_parameters = pair->groups[1].keeps_parameters = true;
    done = done && probe_groups_of(pair, all, count, differences);
    for (int side = 0; side < 2; side++)
        pair->groups[side].keeps_parameters = pair->groups[side].has_parameters = false;
    differences->of[DX].unbounded = differences->of[DX].count == 0;
    return done;
}

static bool probe_parameter(Pair *pair, Role role, const Values *got, Differences *differences) {
    const Problem *p = pair->oracle->problem;
    Role moved = role == DGAMMA ? GAMMA : BETA;
    ParameterProbe probe;
    double *steps = pool_take(&pair->pool, got->count, sizeof *steps);
    if (!parameter_probe_open(&probe, p, &pair->pool) || !pair_reset(pair, moved))
        return false;
    for (int64_t param = 0; param < got->count; param++) {
        double ends[2];
        for (int side = 0; side < 2; side++) {
            const Values *values = &pair->inputs[side].of[moved];
            ends[side] = round_to(values_at(values, param) + 1 - 2 * side, &DTYPES[values->dtype]);
            values_store(values, slice_run(param, 1), &ends[side]);
        }
        steps[param] = (ends[0] - ends[1]) / 2;
    }
    if (!pair_run(pair))
        return false;
    for (int64_t index = 0; index < p->view.groups; index++) {
        Group *g = &pair->groups[0];
        Point plus = pair_point(pair, 0, index);
        values_load(&p->inputs.of[DY], g->slice, g->dy);
        parameter_probe_add(&probe, g, plus, pair_point(pair, 1, index));
    }
    parameter_probe_judge(&probe, pair->oracle, role, got, steps, (Rule){0}, differences);
    return true;
}

bool consistency(Oracle *o, const Tensors *got, OwnForward forward, Differences *differences) {
    const Problem *p = o->problem;
    *differences = (Differences){0};
    Pair pair = {.oracle = o, .forward = forward};
    bool done = true;
    for (int side = 0; side < 2; side++) {
        pair.y[side] = copy_of(&p->inputs.of[Y], &pair.pool);
        done = group_open(&pair.groups[side], p, &pair.pool);
    }
    FOR_EACH_ROLE (role, p->roles & GRADIENT_ROLES)
        done = done && (role == DX ? probe_dx(&pair, &got->of[DX], differences)
                                   : probe_parameter(&pair, role, &got->of[role], differences));
    pool_free(&pair.pool);
    return done;
}
