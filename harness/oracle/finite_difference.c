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

static bool probe_parameters(Oracle *o, Group sides[2], const Tensors *got, Pool *pool,
                             Differences *differences) {
    const Problem *p = o->problem;
    Roles roles = p->roles & (ROLE(DGAMMA) | ROLE(DBETA));
    ParameterProbe probes[ROLE_COUNT];
    FOR_EACH_ROLE (role, roles)
        if (!parameter_probe_open(&probes[role], p, pool))
            return false;
    Group *g = &sides[0];
    for (int64_t index = 0; roles && index < p->view.groups; index++) {
        group_load(g, &p->inputs, index);
        reference_forward(g);
        budget_forward(g);
        FOR_EACH_ROLE (role, roles)
            parameter_probe_add(&probes[role], g, forward_stepped(g, &sides[0], role, 1),
                                forward_stepped(g, &sides[1], role, -1));
    }
    FOR_EACH_ROLE (role, roles)
        parameter_probe_judge(&probes[role], o, role, &got->of[role], NULL,
                              p->settings.of[role].fd_rule, differences);
    return true;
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
        done = probe_parameters(o, sides, got, &pool, differences);
    }
    pool_free(&pool);
    return done;
}
