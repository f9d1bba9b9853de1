
#include "plan/user_shapes.h"

#include "base/portable_math.h"
#include "model/case_id.h"

/* With no count: every cell if there are this many at most, else every shape, else a sample. */
enum { MOST_EXHAUSTED = 20000, SAMPLED = 2000 };

/* Few cells are gone through again with other fills and calls, within these limits. */
enum { ROUNDS_PER_FILL = 4, CASES_TO_SPEND = 2000, ELEMENTS_TO_SPEND = 1 << 25 };

typedef struct {
    PlanBuilder *builder;
    const Request *request;
    int64_t points, stride, offset;
    struct {
        Op op;
        Dtype dtype;
    } kinds[OP_COUNT * X_DTYPE_COUNT];
    int kind_count;
} UserShapes;

static UserShapes user_shapes_open(PlanBuilder *builder) {
    UserShapes g = {builder, builder->space.request, .points = 0};
    const uint32_t *levels = builder->space.levels;
    int rank = 0;
    for (int64_t i = 0; i < g.request->sweep_count; i++) {
        g.points += g.request->sweeps[i].points;
        rank = MAX(rank, g.request->sweeps[i].rank);
    }
    for (int turn = 0; turn < X_DTYPE_COUNT; turn++)
        for (Op op = 0; op < OP_COUNT; op++) {
            Dtype dtype = (Dtype)((turn + F32) % X_DTYPE_COUNT);
            if (!has_bit(levels[F_OP], op) || !has_bit(levels[F_DTYPE], dtype) ||
                rank < OPS[op].least_rank)
                continue;
            g.kinds[g.kind_count].op = op;
            g.kinds[g.kind_count++].dtype = dtype;
        }
    /* Steps of the golden ratio visit each point once, and any first few are spread evenly. */
    g.stride = (int64_t)(0.6180339887 * (double)g.points) + 1;
    while (common_divisor(g.stride, g.points) != 1)
        g.stride++;
    g.offset = space_below(&builder->space, g.points);
    return g;
}

static Shape shape_at(const UserShapes *g, int64_t visit) {
    int64_t number = (int64_t)(((__int128)visit * g->stride + g->offset) % g->points);
    const Sweep *sweep = g->request->sweeps;
    for (; number >= sweep->points; sweep++)
        number -= sweep->points;
    return sweep_point(sweep, number);
}

static bool add_call(PlanBuilder *builder, Levels levels, Case c, const char *call) {
    Error why;
    levels_draw(&builder->space, &levels, 0);
    if (!draw_call(&builder->space, &levels, &c) || !case_add_options(&c, call, &why) ||
        !case_validate(&c, &builder->space.rejected) ||
        !subject_admits(builder->space.subject, &c, &builder->space.rejected))
        return false;
    builder_add(builder, c);
    return true;
}

/* A larger cell is tiled, so that it can be afforded. A timed one need only be checked once. */
enum {
    MOST_UNTILED = 1 << 28,
    TILE_ELEMENTS = 1 << 21,
    MOST_UNTILED_TIMED = 1 << 22,
    TIMED_TILE_ELEMENTS = 1 << 19
};

/* The draws of a call for one cell, the chance of each option, and the groups that models use. */
enum { MOST_ATTEMPTS = 20, OPTION_PERCENT = 25, USUAL_GROUPS = 32 };

/* Even rounds take the plain call through the fills; odd rounds draw the options too. */
static bool add_cell(PlanBuilder *builder, Case c, const char *call, int64_t round, int64_t turn) {
    uint32_t fills = builder->space.levels[F_FILL];
    int fill = FILL_COUNT;
    for (int64_t step = (round / 2 + turn) % __builtin_popcount(fills); step >= 0; step--)
        fill = next_in(fills, fill);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        Case drawn = c;
        draw_axis_and_groups(&builder->space, &drawn);
        bool timed = builder->space.request->for_timing;
        if (timed && c.op == GROUP_NORM && !builder->space.request->groups)
            drawn.groups = common_divisor(c.shape.dims[1], USUAL_GROUPS);
        if (case_elements(&drawn) > (timed ? MOST_UNTILED_TIMED : MOST_UNTILED))
            tile_case(&drawn, timed ? TIMED_TILE_ELEMENTS : TILE_ELEMENTS);
        fill = timed ? FILL_VARIED : fill;
        Levels levels = round % 2 && !call ? levels_any() : plain_on(builder, fill);
        if (attempt || round % 2)
            levels.of[F_FILL] = ANY;
        if (call ? add_call(builder, levels, drawn, call)
                 : builder_add_shaped(builder, levels, drawn, OPTION_PERCENT))
            return true;
    }
    return false;
}

/* Each pass takes every shape once, with the next op, dtype and call. Returns what was spent. */
static int64_t add_round(const UserShapes *g, int64_t round, int64_t until) {
    const Request *request = g->request;
    Plan *plan = g->builder->plan;
    int64_t passes = (int64_t)g->kind_count * MAX(request->call_count, 1);
    int64_t spent = 0;
    int64_t misses = 0; /* a subject may take none of a vast sweep */
    for (int64_t pass = 0; pass < passes; pass++)
        for (int64_t visit = 0; visit < g->points; visit++) {
            if (plan->count >= until || misses > MOST_EXHAUSTED || g->builder->exhausted) {
                plan->shapes_left_out += round == 0 && pass == 0 ? g->points - visit : 0;
                return spent;
            }
            Shape shape = shape_at(g, visit);
            int64_t cell = (pass + visit) % passes;
            int kind = (int)(cell % g->kind_count);
            bool added =
                add_cell(g->builder, case_plain(g->kinds[kind].op, g->kinds[kind].dtype, &shape),
                         request->call_count ? request->calls[cell / g->kind_count] : NULL, round,
                         pass + visit / passes);
            spent += added ? case_cost(&plan->cases[plan->count - 1]) : 0;
            misses = added ? 0 : misses + 1;
        }
    return spent;
}

void add_user_shapes(PlanBuilder *builder) {
    UserShapes g = user_shapes_open(builder);
    Plan *plan = builder->plan;
    int64_t count = g.request->count;
    int64_t first = plan->count;
    int64_t until = first + (count ? count : g.points <= MOST_EXHAUSTED ? MOST_EXHAUSTED : SAMPLED);
    int64_t spent = 0;
    int64_t rounds = ROUNDS_PER_FILL * __builtin_popcount(builder->space.levels[F_FILL]);
    plan->shapes_asked += g.points;
    for (int64_t round = 0; plan->count < until; round++) {
        int64_t before = plan->count;
        spent += add_round(&g, round, until);
        int64_t next = 2 * plan->count - before - first;
        if (plan->count == before || g.request->for_timing ||
            (!count && (round + 1 == rounds || next > CASES_TO_SPEND || spent > ELEMENTS_TO_SPEND)))
            return;
    }
}
