#include "oracle/differences.h"
#include "oracle/reference.h"

/* Up to this width every column gets its own difference. */
enum { MOST_COLUMNS = 16 };

static Point forward_at(Group *side, const double *x) {
    memcpy(side->x, x, (size_t)side->size * sizeof *x);
    reference_forward(side);
    budget_forward(side);
    return (Point){side->y, side->e_y};
}

static void probe_dx(Oracle *o, Probe *probe, Group sides[2], const Values *dx,
                     Differences *differences) {
    const Problem *p = o->problem;
    const double *x = o->group.x;
    for (int64_t number = 0; number < probe_groups(p); number++) {
        int64_t index = probe_group(p, number);
        oracle_gradient(o, index);
        group_load(&sides[0], &p->inputs, index);
        group_load(&sides[1], &p->inputs, index);
        probe_enter(probe, o, dx, forward_at(&sides[0], x).e_y);
        for (int64_t direction = 0; direction < probe_directions(p, MOST_COLUMNS); direction++)
            if (probe_step(probe, direction, MOST_COLUMNS, x))
                probe_judge(probe, forward_at(&sides[0], probe->plus),
                            forward_at(&sides[1], probe->minus), differences);
    }
    differences->of[DX].unbounded = differences->of[DX].count == 0;
}

/* The forward of `g` with every entry of gamma or beta moved by `step`, left in `side`. */
VECTORIZED static Point forward_stepped(const Group *g, const Group *side, Role role, double step) {
    Group moved = *g;
    const double *from = role == DGAMMA ? g->gamma : g->beta;
    for (int64_t i = 0; i < g->size; i++)
        side->w[i] = from[i] + step;
    *(role == DGAMMA ? &moved.gamma : &moved.beta) = side->w;
    moved.y = side->y;
    moved.e_y = side->e_y;
    reference_affine(&moved);
    budget_affine(&moved);
    return (Point){side->y, side->e_y};
}

typedef struct {
    const Problem *problem;
    int64_t first, end; /* of the groups */
    ParameterProbe probes[2];
    Pool pool;
} Part;

static void probe_part(void *parts, int number) {
    Part *part = (Part *)parts + number;
    const Problem *p = part->problem;
    Group sides[2];
    for (int i = 0; i < 2; i++) {
        parameter_probe_open(&part->probes[i], p, &part->pool);
        group_open(&sides[i], p, &part->pool);
    }
    Group *g = &sides[0];
    g->precision = precision_of(F64, 0);
    g->keeps_parameters = true;
    for (int64_t index = part->first; !part->pool.exhausted && index < part->end; index++) {
        group_load(g, &p->inputs, index);
        reference_forward(g);
        budget_forward(g);
        FOR_EACH_ROLE (role, p->roles & (ROLE(DGAMMA) | ROLE(DBETA)))
            parameter_probe_add(&part->probes[role - DGAMMA], g,
                                forward_stepped(g, &sides[0], role, 1),
                                forward_stepped(g, &sides[1], role, -1));
    }
}

static bool probe_parameters(Oracle *o, const Tensors *got, Differences *differences) {
    const Problem *p = o->problem;
    Roles roles = p->roles & (ROLE(DGAMMA) | ROLE(DBETA));
    Part parts[MOST_PARTS];
    int count = roles ? problem_parts(p) : 0;
    for (int i = 0; i < count; i++)
        parts[i] = (Part){p, part_start(p->view.groups, i, count),
                          .end = part_start(p->view.groups, i + 1, count)};
    parallel_for(p->settings.threads, count, probe_part, parts);
    bool done = true;
    for (int i = 0; i < count; i++)
        done &= !parts[i].pool.exhausted;
    FOR_EACH_ROLE (role, done ? roles : 0) {
        const ParameterProbe *all = &parts->probes[role - DGAMMA];
        for (int i = 1; i < count; i++) {
            parameter_sums_merge(&all->estimate, &parts[i].probes[role - DGAMMA].estimate,
                                 p->view.parameters);
            parameter_sums_merge(&all->rounding, &parts[i].probes[role - DGAMMA].rounding,
                                 p->view.parameters);
        }
        parameter_probe_judge(all, o, role, &got->of[role], NULL, p->settings.of[role].fd_rule,
                              differences);
    }
    for (int i = 0; i < count; i++)
        pool_free(&parts[i].pool);
    return done;
}

bool finite_differences(Oracle *o, const Tensors *got, Differences *differences) {
    const Problem *p = o->problem;
    *differences = (Differences){0};
    Pool pool = {0};
    Probe probe;
    Group sides[2];
    bool done = probe_open(&probe, o, F64, &pool) && group_open(&sides[0], p, &pool) &&
                group_open(&sides[1], p, &pool);
    if (done) {
        sides[0].precision = sides[1].precision = precision_of(F64, 0);
        probe.fixed_step = p->settings.of[DX].fd_step;
        probe.rule = p->settings.of[DX].fd_rule;
        if (p->roles & ROLE(DX))
            probe_dx(o, &probe, sides, &got->of[DX], differences);
    }
    pool_free(&pool);
    return done && probe_parameters(o, got, differences);
}
