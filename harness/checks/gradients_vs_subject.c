#include "checks/gradients_vs_subject.h"

/* Each direction costs two calls of the subject, so columns are taken only while they are fewer. */
enum { MOST_COLUMNS = 6 };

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
    bool is_stepped; /* in the current direction */
} Probed;

/* Groups are independent, so one pair of calls serves all of them. */
typedef struct {
    Checking *checking;
    Computation computation;
    Pipeline sides[2];
    Probed *groups;
    int64_t count;
    Pair pair;
} DxProbes;

static void step_group(const Pair *pair, Probed *group, int64_t direction) {
    const Values *plus = &pair->inputs[0].of[X];
    const Values *minus = &pair->inputs[1].of[X];
    Probe *probe = &group->probe;
    if (group->is_stepped) { /* undoes the last step */
        probe_store(probe, plus, group->base.x);
        probe_store(probe, minus, group->base.x);
    }
    group->is_stepped = probe_step(probe, direction, MOST_COLUMNS);
    if (group->is_stepped) {
        probe_store(probe, plus, probe->plus);
        probe_store(probe, minus, probe->minus);
    }
}

static void judge_group(DxProbes *probes, const Probed *group) {
    Differences *differences = probes->checking->differences;
    const Group *place = &group->base.group;
    Pipeline *sides = probes->sides;
    if (probe_may_clear(&group->probe, differences)) {
        for (int side = 0; side < 2; side++)
            values_load(&probes->pair.y[side], place->slice, sides[side].addend);
        if (probe_clears(&group->probe, sides[0].addend, sides[1].addend, differences))
            return;
    }
    probe_judge(&group->probe, subject_y(&probes->pair, sides, 0, place->index),
                subject_y(&probes->pair, sides, 1, place->index), differences);
}

static bool probe_direction(DxProbes *probes, int64_t direction) {
    for (int64_t i = 0; i < probes->count; i++)
        step_group(&probes->pair, &probes->groups[i], direction);
    if (!pair_run(&probes->pair, probes->checking->forward))
        return false;
    for (int64_t i = 0; i < probes->count; i++)
        if (probes->groups[i].is_stepped)
            judge_group(probes, &probes->groups[i]);
    return true;
}

static bool probes_open(DxProbes *probes, Checking *checking) {
    const CaseData *data = checking->data;
    Pool *pool = &checking->pool;
    *probes = (DxProbes){checking, computation_of(data), .count = probe_groups(data)};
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
        group->is_stepped = false;
    }
    return pair_open(&probes->pair, checking, X);
}

static bool probe_dx(Checking *checking) {
    DxProbes probes;
    Comparison *all = &checking->differences->gradients.of[DX];
    int64_t directions = probe_directions(checking->data, MOST_COLUMNS);
    bool done = probes_open(&probes, checking);
    for (int64_t direction = 0; done && direction < directions; direction++)
        done = probe_direction(&probes, direction);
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
