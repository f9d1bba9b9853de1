#include "checks/gradients.h"
#include "oracle/stages/normalize.h"

/* Up to this width every column gets its own difference. */
enum { MOST_COLUMNS = 16 };

static Point forward_at(Group *side, double *x) {
    side->x = x;
    reference_forward(side);
    budget_forward(side);
    return (Point){side->y, side->e_y};
}

/* Some of the groups that dx is probed in. */
typedef struct {
    Oracle oracle;
    const Values *dx;
    int64_t first, end;
    Differences differences;
    bool done;
} DxPart;

static void probe_dx_in(DxPart *part, Probe *probe, const Group *side, int64_t index) {
    Oracle *o = &part->oracle;
    double *x = o->group.x;
    Group sides[2] = {side[0], side[1]};
    oracle_gradient(o, index);
    group_load_forward(&sides[0], &o->problem->inputs, index);
    group_load_forward(&sides[1], &o->problem->inputs, index);
    probe_enter(probe, o, part->dx, forward_at(&sides[0], x).e_y);
    for (int64_t direction = 0; direction < probe_directions(o->problem, MOST_COLUMNS); direction++)
        if (probe_step(probe, direction, MOST_COLUMNS, x))
            probe_judge(probe, forward_at(&sides[0], probe->plus),
                        forward_at(&sides[1], probe->minus), &part->differences);
}

static void probe_dx_part(void *parts, int number) {
    DxPart *part = (DxPart *)parts + number;
    Oracle *o = &part->oracle;
    const CaseData *p = o->problem;
    Pool pool = {0};
    Probe probe;
    Group sides[2];
    if (number > 0)
        oracle_set_apart(o, &pool);
    part->done = probe_open(&probe, o, F64, &pool) && group_open(&sides[0], p, &pool) &&
                 group_open(&sides[1], p, &pool);
    sides[0].precision = sides[1].precision = precision_of(F64, 0);
    probe.fixed_step = p->settings.of[DX].fd_step;
    probe.rule = p->settings.of[DX].fd_rule;
    for (int64_t group = part->first; part->done && group < part->end; group++)
        probe_dx_in(part, &probe, sides, probe_group(p, group));
    pool_free(&pool);
}

static bool probe_dx(const Oracle *o, const Values *dx, Differences *differences) {
    const CaseData *p = o->problem;
    int64_t groups = probe_groups(p);
    int count = p->settings.fd_full
                    ? part_count_for(p, (double)p->view.elements * (double)p->view.group_size)
                    : 1;
    DxPart parts[MOST_PARTS];
    for (int i = 0; i < count; i++)
        parts[i] =
            (DxPart){*o, dx, part_start(groups, i, count), .end = part_start(groups, i + 1, count)};
    parallel_for(p->settings.threads, count, probe_dx_part, parts);
    bool done = true;
    for (const DxPart *part = parts; part < parts + count; part++) {
        done &= part->done;
        if (part->differences.of[DX].score > differences->of[DX].score)
            differences->along = part->differences.along;
        comparison_merge(&differences->of[DX], &part->differences.of[DX]);
    }
    differences->of[DX].unbounded = differences->of[DX].count == 0;
    return done;
}

/* Differences the forward of `g`, with every entry of gamma or of beta moved by 1 each way. */
VECTORIZED static void add_stepped(const ParameterProbe *probe, const Group *group,
                                   TensorId tensor) {
    const Group g = *group;
    double unit = unit_of(&g);
    double on_gamma = tensor == DGAMMA;
    double on_beta = tensor == DBETA;
#pragma omp simd
    for (int64_t i = 0; i < g.size; i++) {
        double more_gamma = g.gamma[i] + on_gamma;
        double less_gamma = g.gamma[i] - on_gamma;
        double more_beta = g.beta[i] + on_beta;
        double less_beta = g.beta[i] - on_beta;
        g.y[i] = change_term(g.dy[i], affine(g.xhat[i], more_gamma, more_beta),
                             affine(g.xhat[i], less_gamma, less_beta));
        g.e_y[i] =
            rounding_term(g.dy[i], budget_affine(&g, i, scale_size(more_gamma, unit), more_beta),
                          budget_affine(&g, i, scale_size(less_gamma, unit), less_beta));
    }
    parameter_sums_add(&probe->estimate, &g, g.y);
    parameter_sums_add(&probe->rounding, &g, g.e_y);
}

typedef struct {
    const CaseData *problem;
    int64_t first, end; /* of the groups */
    ParameterProbe probes[2];
    Pool pool;
} Part;

static bool probe_piece(void *context, Group *g) {
    const Part *part = context;
    reference_xhat(g);
    budget_xhat(g);
    FOR_EACH_TENSOR (tensor, part->problem->tensors & (TENSOR(DGAMMA) | TENSOR(DBETA)))
        add_stepped(&part->probes[tensor - DGAMMA], g, tensor);
    return true;
}

static void probe_part(void *parts, int number) {
    Part *part = (Part *)parts + number;
    const CaseData *p = part->problem;
    Group g;
    for (int i = 0; i < 2; i++)
        parameter_probe_open(&part->probes[i], p, &part->pool);
    group_open(&g, p, &part->pool);
    g.precision = precision_of(F64, 0);
    g.keeps_parameters = true;
    for (int64_t index = part->first; !part->pool.exhausted && index < part->end; index++) {
        group_load(&g, &p->inputs, index);
        reference_statistics(&g);
        budget_statistics(&g);
        group_in_pieces(&g, ONLY_INPUTS, TENSOR(X) | TENSOR(DY), probe_piece, part);
    }
}

static bool probe_parameters(Oracle *o, const Tensors *got, Differences *differences) {
    const CaseData *p = o->problem;
    TensorSet tensors = p->tensors & (TENSOR(DGAMMA) | TENSOR(DBETA));
    Part parts[MOST_PARTS];
    int count = tensors ? part_count(p) : 0;
    for (int i = 0; i < count; i++)
        parts[i] = (Part){p, part_start(p->view.groups, i, count),
                          .end = part_start(p->view.groups, i + 1, count)};
    parallel_for(p->settings.threads, count, probe_part, parts);
    bool done = true;
    for (int i = 0; i < count; i++)
        done &= !parts[i].pool.exhausted;
    FOR_EACH_TENSOR (tensor, done ? tensors : 0) {
        const ParameterProbe *all = &parts->probes[tensor - DGAMMA];
        for (int i = 1; i < count; i++) {
            parameter_sums_merge(&all->estimate, &parts[i].probes[tensor - DGAMMA].estimate,
                                 p->view.parameters);
            parameter_sums_merge(&all->rounding, &parts[i].probes[tensor - DGAMMA].rounding,
                                 p->view.parameters);
        }
        parameter_probe_judge(all, o, tensor, &got->of[tensor], NULL,
                              p->settings.of[tensor].fd_rule, differences);
    }
    for (int i = 0; i < count; i++)
        pool_free(&parts[i].pool);
    return done;
}

bool finite_differences(Oracle *o, const Tensors *got, Differences *differences) {
    *differences = (Differences){0};
    return (!(o->problem->tensors & TENSOR(DX)) || probe_dx(o, &got->of[DX], differences)) &&
           probe_parameters(o, got, differences);
}
