#include "checks/gradients.h"
#include "oracle/stages/normalize.h"

/* Each direction costs two calls of the subject, so columns are taken only while they are fewer. */
enum { MOST_COLUMNS = 6 };

/* The calls may run this many directions ahead of their judging, which evens out the two. */
enum { MOST_AHEAD = 4 };

/* The plus side and the minus side of a difference. */
typedef struct {
    Tensors inputs[2];
    Values y[2];
} Pair;

typedef struct {
    Oracle *oracle;
    OwnForward forward;
    Differences *differences;
    Group sides[2];
    Pool pool;
} Study;

static Values copy_of(const Values *values, Pool *pool) {
    Values copy = *values;
    copy.data = pool_take(pool, 1, values_bytes(values));
    if (copy.data)
        memcpy(copy.data, values->data, values_bytes(values));
    return copy;
}

/* Gives both sides the problem's inputs, with their own copy of the one to be moved. */
static bool pair_open(Pair *pair, Study *study, TensorId moved) {
    const Tensors *inputs = &study->oracle->problem->inputs;
    for (int side = 0; side < 2; side++) {
        pair->inputs[side] = *inputs;
        pair->inputs[side].of[moved] = copy_of(&inputs->of[moved], &study->pool);
        pair->y[side] = copy_of(&inputs->of[Y], &study->pool);
    }
    return !study->pool.exhausted;
}

static bool pair_run(const Pair *pair, OwnForward forward) {
    return forward.run(forward.context, &pair->inputs[0], &pair->y[0]) &&
           forward.run(forward.context, &pair->inputs[1], &pair->y[1]);
}

VECTORIZED static void allow_store(const Group *g) {
    const DtypeInfo format = *g->precision.format;
    for (int64_t i = 0; i < g->size; i++)
        g->e_y[i] += half_ulp(fabs(g->y[i]) + g->e_y[i], &format);
}

/* The subject's y for one group, with the error that a correct forward may have there. */
static Point pair_point(const Pair *pair, Study *study, int side, int64_t index) {
    Group *g = &study->sides[side];
    group_load_forward(g, &pair->inputs[side], index);
    reference_forward(g);
    budget_forward(g);
    apply_tolerance(&g->problem->settings.of[Y], g->y, g->e_y, g->size);
    allow_store(g);
    values_load(&pair->y[side], g->slice, g->y);
    return (Point){g->y, g->e_y};
}

/* A group that is probed. Its oracle keeps its gradient from one direction to the next. */
typedef struct {
    Oracle oracle;
    Probe probe;
    double *x; /* without the residual, which stays as it is */
} Probed;

static bool probed_open(Probed *probed, Study *study, const Values *dx, int64_t index) {
    Oracle *o = &probed->oracle;
    *o = *study->oracle;
    const CaseData *p = o->problem;
    probed->x = pool_take(&study->pool, p->view.group_size, sizeof(double));
    if (!group_open(&o->group, p, &study->pool) ||
        !probe_open(&probed->probe, o, p->c.dtype, &study->pool))
        return false;
    oracle_gradient(o, index);
    probe_enter(&probed->probe, o, dx, o->group.e_y);
    values_load(&p->inputs.of[X], o->group.slice, probed->x);
    return true;
}

/* A group's probe as it stood for one direction. */
typedef struct {
    Probe probe;
    bool taken;
} Stepped;

/* Groups are independent, so one pair of calls serves all of them. Directions take turns on the
 * first `depth` pairs, each with a step for every group. */
typedef struct {
    Study *study;
    Probed *groups;
    int64_t count;
    int depth;
    Pair pairs[MOST_AHEAD];
    Stepped *steps[MOST_AHEAD];
} Walk;

static bool call_direction(void *context, int64_t direction) {
    const Walk *walk = context;
    const Pair *pair = &walk->pairs[direction % walk->depth];
    Stepped *step = walk->steps[direction % walk->depth];
    for (Probed *g = walk->groups; g < walk->groups + walk->count; g++, step++) {
        for (int side = 0; step->taken && side < 2; side++)
            probe_store(&step->probe, &pair->inputs[side].of[X], g->x);
        g->probe.p = step->probe.p;
        step->taken = probe_step(&g->probe, direction, MOST_COLUMNS, g->x);
        step->probe = g->probe;
        for (int side = 0; step->taken && side < 2; side++)
            probe_store(&g->probe, &pair->inputs[side].of[X],
                        side ? g->probe.minus : g->probe.plus);
    }
    return pair_run(pair, walk->study->forward);
}

static void judge_direction(void *context, int64_t direction) {
    const Walk *walk = context;
    const Pair *pair = &walk->pairs[direction % walk->depth];
    const Stepped *steps = walk->steps[direction % walk->depth];
    for (const Stepped *step = steps; step < steps + walk->count; step++) {
        int64_t index = step->probe.base->index;
        if (step->taken)
            probe_judge(&step->probe, pair_point(pair, walk->study, 0, index),
                        pair_point(pair, walk->study, 1, index), walk->study->differences);
    }
}

/* A second thread pays only on a long walk, and each pair holds five tensors. */
static int depth_for(const CaseData *p) {
    if (p->settings.threads < 2 || !p->settings.fd_full ||
        p->view.elements * p->view.group_size < 1 << 16)
        return 1;
    return p->view.elements <= 1 << 16 ? MOST_AHEAD : 2;
}

static bool walk_open(Walk *walk, Study *study, const Values *dx) {
    const CaseData *p = study->oracle->problem;
    Pool *pool = &study->pool;
    *walk = (Walk){study, .count = probe_groups(p), .depth = depth_for(p)};
    walk->groups = pool_take(pool, walk->count, sizeof *walk->groups);
    for (int64_t i = 0; i < walk->count; i++)
        if (!walk->groups || !probed_open(&walk->groups[i], study, dx, probe_group(p, i)))
            return false;
    for (int turn = 0; turn < walk->depth; turn++) {
        Stepped *steps = walk->steps[turn] = pool_take(pool, walk->count, sizeof *steps);
        if (!steps || !pair_open(&walk->pairs[turn], study, X))
            return false;
        for (int64_t i = 0; i < walk->count; i++) {
            steps[i] = (Stepped){walk->groups[i].probe, false};
            if (turn > 0)
                steps[i].probe.p = pool_take(pool, p->view.group_size, sizeof(double));
        }
    }
    return !pool->exhausted;
}

static bool probe_dx(Study *study, const Values *dx) {
    Walk walk;
    study->sides[0].keeps_parameters = study->sides[1].keeps_parameters = true;
    bool done =
        walk_open(&walk, study, dx) &&
        parallel_handover(walk.depth, probe_directions(study->oracle->problem, MOST_COLUMNS),
                          (Handover){call_direction, judge_direction, &walk});
    for (int side = 0; side < 2; side++)
        study->sides[side].keeps_parameters = study->sides[side].has_parameters = false;
    study->differences->of[DX].unbounded = study->differences->of[DX].count == 0;
    return done;
}

static bool probe_parameter(Study *study, TensorId tensor, const Values *got) {
    const CaseData *p = study->oracle->problem;
    TensorId moved = tensor == DGAMMA ? GAMMA : BETA;
    ParameterProbe probe;
    Pair pair;
    double *steps = pool_take(&study->pool, got->count, sizeof *steps);
    if (!parameter_probe_open(&probe, p, &study->pool) || !pair_open(&pair, study, moved))
        return false;
    for (int64_t param = 0; param < got->count; param++) {
        double ends[2];
        for (int side = 0; side < 2; side++) {
            const Values *values = &pair.inputs[side].of[moved];
            ends[side] = round_to(values_at(values, param) + 1 - 2 * side, &DTYPES[values->dtype]);
            values_store(values, slice_run(param, 1), &ends[side]);
        }
        steps[param] = (ends[0] - ends[1]) / 2;
    }
    if (!pair_run(&pair, study->forward))
        return false;
    for (int64_t index = 0; index < p->view.groups; index++) {
        Group *g = &study->sides[0];
        Point plus = pair_point(&pair, study, 0, index);
        values_load(&p->inputs.of[DY], g->slice, g->dy);
        parameter_probe_add(&probe, g, plus, pair_point(&pair, study, 1, index));
    }
    parameter_probe_judge(&probe, study->oracle, tensor, got, steps, (Rule){0}, study->differences);
    return true;
}

bool consistency(Oracle *o, const Tensors *got, OwnForward forward, Differences *differences) {
    const CaseData *p = o->problem;
    *differences = (Differences){0};
    Study study = {.oracle = o, .forward = forward, .differences = differences};
    bool done =
        group_open(&study.sides[0], p, &study.pool) && group_open(&study.sides[1], p, &study.pool);
    FOR_EACH_TENSOR (tensor, p->tensors & GRADIENTS)
        done = done && (tensor == DX ? probe_dx(&study, &got->of[DX])
                                     : probe_parameter(&study, tensor, &got->of[tensor]));
    pool_free(&study.pool);
    return done;
}
