#include "checks/gradients_vs_reference.h"

#include "checks/fused_differences.h"

/* Up to this width every column gets its own difference. */
enum { MOST_COLUMNS = 16 };

Computation in_float64(const CaseData *data) {
    Computation computation = computation_of(data);
    computation.precision = precision_of(F64, 0);
    return computation;
}

static Bounded forward_at(Pipeline *side, double *x) {
    side->x = x;
    pipeline_forward(side, false);
    return side->y;
}

/* With no bounds, where the norm is the only stage and has been through this group. */
static const double *y_alone_at(const Pipeline *side, double *x, double *y) {
    side->norm->x = x;
    norm_y_alone(side->norm, y);
    return y;
}

/* Some of the groups that dx is probed in. */
typedef struct {
    const Gradients *gradients;
    int64_t first, end;
    Differences differences;
    bool done;
} DxPart;

static void probe_dx_in(DxPart *part, Probe *probe, Pipeline sides[2], int64_t index) {
    const CaseData *data = part->gradients->data;
    sides[0].group = sides[1].group = group_at(data, index);
    values_load(&data->inputs.of[X], sides[0].group.slice, probe->plus);
    probe_enter(probe, index, &part->gradients->got->of[DX],
                forward_at(&sides[0], probe->plus).error);
    for (int64_t direction = 0; direction < probe_directions(data, MOST_COLUMNS); direction++) {
        if (!probe_step(probe, direction, MOST_COLUMNS))
            continue;
        if (sides->count == 1 && probe_may_clear(probe, &part->differences) &&
            probe_clears(probe, y_alone_at(sides, probe->plus, sides[0].addend),
                         y_alone_at(sides, probe->minus, sides[1].addend), &part->differences))
            continue;
        probe_judge(probe, forward_at(&sides[0], probe->plus), forward_at(&sides[1], probe->minus),
                    &part->differences);
    }
}

static void probe_dx_part(void *parts, int number) {
    DxPart *part = (DxPart *)parts + number;
    const CaseData *data = part->gradients->data;
    Computation as_judged = computation_of(data);
    Computation exact = in_float64(data);
    Pool pool = {0};
    Pipeline base;
    Pipeline sides[2];
    Probe probe;
    part->done = pipeline_open(&base, &as_judged, &pool) && probe_open(&probe, &base, F64, &pool) &&
                 pipeline_open(&sides[0], &exact, &pool) && pipeline_open(&sides[1], &exact, &pool);
    if (part->done) {
        probe.fixed_step = data->settings.of[DX].fd_step;
        probe.rule = data->settings.of[DX].fd_rule;
        for (int64_t group = part->first; group < part->end; group++)
            probe_dx_in(part, &probe, sides, probe_group(data, group));
    }
    pool_free(&pool);
}

static bool probe_dx(const Gradients *gradients, Differences *differences) {
    const CaseData *data = gradients->data;
    Comparison *all = &differences->gradients.of[DX];
    int64_t groups = probe_groups(data);
    int count = 1;
    if (data->settings.fd_full)
        count = part_count_for(data, (double)data->view.elements * (double)data->view.group_size);
    DxPart parts[MOST_PARTS];
    for (int i = 0; i < count; i++)
        parts[i] = (DxPart){gradients, part_start(groups, i, count),
                            .end = part_start(groups, i + 1, count)};
    parallel_for(data->settings.threads, count, probe_dx_part, parts);
    bool done = true;
    for (const DxPart *part = parts; part < parts + count; part++) {
        done &= part->done;
        if (part->differences.gradients.of[DX].score > all->score)
            differences->along = part->differences.along;
        comparison_merge(all, &part->differences.gradients.of[DX]);
    }
    all->unbounded = all->count == 0;
    return done;
}

VECTORIZED void parameter_probe_step(const ParameterProbe *probe, const Norm *piece,
                                     TensorId tensor) {
    const Norm own = *piece;
    double *change = own.dx; /* which are not otherwise in use */
    double *rounding = own.e_dx;
    double on_gamma = tensor == DGAMMA;
    double on_beta = tensor == DBETA;
    const NormForm form = form_of(piece);
    const Statistics statistics = statistics_of(piece);
    INDEPENDENT
    for (int64_t i = 0; i < own.group.size; i++) {
        AffineStep step = {own.gamma[i], own.beta[i], on_gamma, on_beta};
        Estimate terms =
            stepped_terms(&form, &statistics, own.x[i], own.dy[i], xhat_at(&own, i), step);
        change[i] = terms.value;
        rounding[i] = terms.error;
    }
    parameter_sums_add(&probe->estimate, &piece->group, change);
    parameter_sums_add(&probe->rounding, &piece->group, rounding);
}

typedef struct {
    const CaseData *data;
    int64_t first, end; /* of the groups */
    ParameterProbe probes[TENSOR_COUNT];
    Pool pool;
} ParameterPart;

static void probe_parameters_in(ParameterPart *part, Pipeline *pipeline, int64_t index) {
    const CaseData *data = part->data;
    pipeline_load(pipeline, index, &data->inputs.of[X]);
    pipeline_reduce(pipeline);
    for (int64_t first = 0; first < pipeline->group.size;) {
        Group group = group_piece(&pipeline->group, first, TENSOR(X) | TENSOR(DY));
        Norm piece = norm_piece(pipeline->norm, &group, FORWARD);
        piece.dy = pipeline->dy;
        values_load(&data->inputs.of[DY], group.slice, piece.dy);
        norm_xhat(&piece);
        FOR_EACH_TENSOR (tensor, data->tensors & AFFINE_GRADIENTS)
            parameter_probe_step(&part->probes[tensor], &piece, tensor);
        first += group.size;
    }
}

static void probe_parameters_part(void *parts, int number) {
    ParameterPart *part = (ParameterPart *)parts + number;
    Computation exact = in_float64(part->data);
    Pipeline pipeline;
    FOR_EACH_TENSOR (tensor, part->data->tensors & AFFINE_GRADIENTS)
        part->probes[tensor] = parameter_probe_open(part->data, &part->pool);
    if (!pipeline_open(&pipeline, &exact, &part->pool))
        return;
    for (int64_t index = part->first; index < part->end; index++)
        probe_parameters_in(part, &pipeline, index);
}

static bool probe_parameters(const Gradients *gradients, Differences *differences) {
    const CaseData *data = gradients->data;
    const View *v = &data->view;
    ParameterPart parts[MOST_PARTS];
    int count = part_count(data);
    for (int i = 0; i < count; i++)
        parts[i] = (ParameterPart){data, part_start(v->groups, i, count),
                                   .end = part_start(v->groups, i + 1, count)};
    parallel_for(data->settings.threads, count, probe_parameters_part, parts);
    bool done = true;
    for (int i = 0; i < count; i++)
        done &= !parts[i].pool.exhausted;
    FOR_EACH_TENSOR (tensor, data->tensors & AFFINE_GRADIENTS) {
        if (!done)
            break;
        const ParameterProbe *all = &parts->probes[tensor];
        for (int i = 1; i < count; i++) {
            parameter_sums_merge(&all->estimate, &parts[i].probes[tensor].estimate, v->parameters);
            parameter_sums_merge(&all->rounding, &parts[i].probes[tensor].rounding, v->parameters);
        }
        parameter_probe_judge(all, gradients, tensor, NULL, data->settings.of[tensor].fd_rule,
                              differences);
    }
    for (int i = 0; i < count; i++)
        pool_free(&parts[i].pool);
    return done;
}

bool finite_differences(const Gradients *gradients, Differences *differences) {
    TensorSet tensors = gradients->data->tensors;
    *differences = (Differences){0};
    if (case_has_any(&gradients->data->c, FUSED_STAGES))
        return fused_differences(gradients, differences);
    if ((tensors & TENSOR(DX)) && !probe_dx(gradients, differences))
        return false;
    if (!gradients->probes)
        return !(tensors & AFFINE_GRADIENTS) || probe_parameters(gradients, differences);
    FOR_EACH_TENSOR (tensor, tensors & AFFINE_GRADIENTS)
        parameter_probe_judge(&gradients->probes[tensor], gradients, tensor, NULL,
                              gradients->data->settings.of[tensor].fd_rule, differences);
    return true;
}
