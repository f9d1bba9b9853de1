#include "checks/gradients_vs_subject.h"

/* Each direction costs two calls of the subject, so columns are taken only while they are fewer. */
enum { MOST_COLUMNS = 6 };

/* The calls may run this many directions ahead of their judging, which evens out the two. */
enum { MOST_AHEAD = 4 };

/* A second thread pays from this much work on, and so many pairs are cheap up to this size. */
enum { LEAST_WORK_FOR_THREAD = 1 << 16, MOST_ELEMENTS_FAR_AHEAD = 1 << 16 };

/* The plus side and the minus side of a difference. */
typedef struct {
    Tensors inputs[2];
    Values y[2];
} Pair;

typedef struct {
    const Gradients *gradients;
    const CaseData *data;
    OwnForward forward;
    Differences *differences;
    Pool pool;
} Checking;

static Values copy_of(const Values *values, Pool *pool) {
    Values copy = *values;
    copy.data = pool_take(pool, 1, values_bytes(values));
    if (copy.data)
        memcpy(copy.data, values->data, values_bytes(values));
    return copy;
}

/* Gives both sides the case's inputs, with their own copy of the one to be moved. */
static bool pair_open(Pair *pair, Checking *checking, TensorId moved) {
    const Tensors *inputs = &checking->data->inputs;
    for (int side = 0; side < 2; side++) {
        pair->inputs[side] = *inputs;
        pair->inputs[side].of[moved] = copy_of(&inputs->of[moved], &checking->pool);
        pair->y[side] = copy_of(&inputs->of[Y], &checking->pool);
    }
    return !checking->pool.exhausted;
}

static bool pair_run(const Pair *pair, OwnForward forward) {
    return forward.run(forward.context, &pair->inputs[0], &pair->y[0]) &&
           forward.run(forward.context, &pair->inputs[1], &pair->y[1]);
}

VECTORIZED static void allow_store(Bounded y, int64_t size, Dtype dtype) {
    const DtypeInfo format = DTYPES[dtype];
    for (int64_t i = 0; i < size; i++)
        y.error[i] += half_ulp(fabs(y.value[i]) + y.error[i], &format);
}

/* The subject's y for one group, with the error that a correct forward may have there. */
static Bounded subject_y(const Pair *pair, Pipeline sides[2], int side, int64_t index) {
    Pipeline *pipeline = &sides[side];
    const Group *group = &pipeline->group;
    pipeline_load(pipeline, index, &pair->inputs[side].of[X]);
    pipeline_forward(pipeline, false);
    Bounded y = pipeline->y;
    errors_to_budgets(group->data, Y, y, group->size);
    allow_store(y, group->size, pair->y[side].dtype);
    values_load(&pair->y[side], group->slice, y.value);
    return y;
}

/* A group that is probed. Its pipeline keeps its gradient from one direction to the next. */
typedef struct {
    Pipeline base;
    Probe probe;
} Probed;

/* A group's probe as it stood for one direction. */
typedef struct {
    Probe probe;
    bool taken;
} Stepped;

/* Groups are independent, so one pair of calls serves all of them. Directions take turns on the
 * first `depth` pairs, each with a step for every group. */
typedef struct {
    Checking *checking;
    Computation computation;
    Pipeline sides[2];
    Probed *groups;
    int64_t count;
    int depth;
    Pair pairs[MOST_AHEAD];
    Stepped *steps[MOST_AHEAD];
} DxProbes;

static bool call_direction(void *context, int64_t direction) {
    const DxProbes *probes = context;
    const Pair *pair = &probes->pairs[direction % probes->depth];
    const Values *plus = &pair->inputs[0].of[X];
    const Values *minus = &pair->inputs[1].of[X];
    Stepped *step = probes->steps[direction % probes->depth];
    for (Probed *group = probes->groups; group < probes->groups + probes->count; group++, step++) {
        Probe *probe = &group->probe;
        if (step->taken) { /* undoes this pair's last step */
            probe_store(&step->probe, plus, group->base.x);
            probe_store(&step->probe, minus, group->base.x);
        }
        probe->p = step->probe.p;
        step->taken = probe_step(probe, direction, MOST_COLUMNS);
        step->probe = *probe;
        if (step->taken) {
            probe_store(probe, plus, probe->plus);
            probe_store(probe, minus, probe->minus);
        }
    }
    return pair_run(pair, probes->checking->forward);
}

static void judge_direction(void *context, int64_t direction) {
    DxProbes *probes = context;
    const Pair *pair = &probes->pairs[direction % probes->depth];
    const Stepped *steps = probes->steps[direction % probes->depth];
    for (const Stepped *step = steps; step < steps + probes->count; step++) {
        int64_t index = step->probe.base->group.index;
        if (step->taken)
            probe_judge(&step->probe, subject_y(pair, probes->sides, 0, index),
                        subject_y(pair, probes->sides, 1, index), probes->checking->differences);
    }
}

static int depth_for(const CaseData *data) {
    const View *v = &data->view;
    if (data->settings.threads < 2 || !data->settings.fd_full ||
        v->elements * v->group_size < LEAST_WORK_FOR_THREAD)
        return 1;
    return v->elements <= MOST_ELEMENTS_FAR_AHEAD ? MOST_AHEAD : 2;
}

static bool probes_open(DxProbes *probes, Checking *checking) {
    const CaseData *data = checking->data;
    Pool *pool = &checking->pool;
    *probes = (DxProbes){checking, computation_of(data), .count = probe_groups(data),
                         .depth = depth_for(data)};
    probes->groups = pool_take(pool, probes->count, sizeof *probes->groups);
    if (!pipeline_open(&probes->sides[0], &probes->computation, pool) ||
        !pipeline_open(&probes->sides[1], &probes->computation, pool))
        return false;
    for (int64_t i = 0; i < probes->count; i++) {
        Probed *group = &probes->groups[i];
        if (!pipeline_open(&group->base, &probes->computation, pool) ||
            !probe_open(&group->probe, &group->base, data->c.dtype, pool))
            return false;
        probe_enter(&group->probe, probe_group(data, i), &checking->gradients->got->of[DX], NULL);
    }
    for (int turn = 0; turn < probes->depth; turn++) {
        Stepped *steps = probes->steps[turn] = pool_take(pool, probes->count, sizeof *steps);
        if (!steps || !pair_open(&probes->pairs[turn], checking, X))
            return false;
        for (int64_t i = 0; i < probes->count; i++) {
            steps[i] = (Stepped){probes->groups[i].probe, false};
            if (turn > 0)
                steps[i].probe.p = pool_take(pool, data->view.group_size, sizeof(double));
        }
    }
    return !pool->exhausted;
}

static bool probe_dx(Checking *checking) {
    DxProbes probes;
    Comparison *all = &checking->differences->gradients.of[DX];
    bool done = probes_open(&probes, checking) &&
                parallel_handover(probes.depth, probe_directions(checking->data, MOST_COLUMNS),
                                  (Handover){call_direction, judge_direction, &probes});
    all->unbounded = all->count == 0;
    return done;
}

/* Moves every entry by 1 each way, as nearly as its dtype allows, and gives the steps taken. */
static void step_entries(const Pair *pair, TensorId moved, double *steps) {
    for (int64_t entry = 0; entry < pair->inputs[0].of[moved].count; entry++) {
        double ends[2];
        for (int side = 0; side < 2; side++) {
            const Values *values = &pair->inputs[side].of[moved];
            ends[side] = round_to(values_at(values, entry) + 1 - 2 * side, &DTYPES[values->dtype]);
            values_store(values, slice_run(entry, 1), &ends[side]);
        }
        steps[entry] = (ends[0] - ends[1]) / 2;
    }
}

static bool probe_parameter(Checking *checking, TensorId tensor) {
    const CaseData *data = checking->data;
    TensorId moved = TENSORS[tensor].gradient_of;
    ParameterProbe probe = parameter_probe_open(data, &checking->pool);
    double *steps = pool_take(&checking->pool, data->view.parameters, sizeof *steps);
    Pair pair;
    if (!pair_open(&pair, checking, moved))
        return false;
    step_entries(&pair, moved, steps);
    Computation computations[2];
    Pipeline sides[2];
    for (int side = 0; side < 2; side++) {
        computations[side] = computation_of(data);
        computations[side].inputs = pair.inputs[side];
        if (!pipeline_open(&sides[side], &computations[side], &checking->pool))
            return false;
    }
    if (!pair_run(&pair, checking->forward))
        return false;
    for (int64_t index = 0; index < data->view.groups; index++) {
        Bounded plus = subject_y(&pair, sides, 0, index);
        Bounded minus = subject_y(&pair, sides, 1, index);
        values_load(&data->inputs.of[DY], sides->group.slice, sides->dy);
        parameter_probe_add(&probe, &sides->group, sides->dy, plus, minus, sides->addend);
    }
    parameter_probe_judge(&probe, checking->gradients, tensor, steps, (Rule){0},
                          checking->differences);
    return true;
}

bool consistency(const Gradients *gradients, OwnForward forward, Differences *differences) {
    const CaseData *data = gradients->data;
    *differences = (Differences){0};
    Checking checking = {gradients, data, forward, .differences = differences};
    bool done = !(data->tensors & TENSOR(DX)) || probe_dx(&checking);
    FOR_EACH_TENSOR (tensor, data->tensors & PARAMETER_GRADIENTS)
        done = done && probe_parameter(&checking, tensor);
    pool_free(&checking.pool);
    return done;
}
