#include "oracle/generate_inputs.h"

#include "base/hash.h"
#include "base/portable_math.h"
#include "base/random.h"
#include "model/patterns.h"
#include "oracle/apply_patterns.h"
#include "oracle/fill_recipes.h"
#include "oracle/operand_recipes.h"

/* Each tensor draws from the stream of its own number, and the groups from one past them all. */
enum { CHUNK = 1024, GROUP_STREAM = 64 };

Random input_stream(const CaseData *data, uint64_t stream) {
    uint64_t seed = hash_mix(data->c.seed, data->c.fill);
    for (int axis = 0; axis < data->block.shape.rank; axis++)
        seed = hash_mix(seed, (uint64_t)data->block.shape.dims[axis]);
    return random_start(hash_mix(seed, stream), stream);
}

static void draw_normals(Random *random, double *z, int64_t count) {
    uint32_t draws[CHUNK];
    random_draw(random, draws, count);
    normals_from(draws, z, count);
}

/* Tensors that are the same in every fill: scale * z + shift. */
static void fill_affine(CaseData *data, TensorId tensor, double scale, double shift) {
    const Values *values = &data->inputs.of[tensor];
    if (!values->data)
        return;
    Random random = input_stream(data, tensor);
    double z[CHUNK];
    for (int64_t first = 0; first < values->count; first += CHUNK) {
        int64_t count = MIN(CHUNK, values->count - first);
        draw_normals(&random, z, count);
        for (int64_t i = 0; i < count; i++)
            z[i] = scale * z[i] + shift;
        values_store(values, slice_run(first, count), z);
    }
}

/* Walks the runs of D * S elements, each of which lies in one group. */
typedef struct {
    const CaseData *data;
    Random first_group, groups;
    int64_t run, done; /* the current run, and how many of its elements are made */
    Recipe x, dy;
} Cursor;

/* 1 in the first few samples, -1 in the last few, and 0 between them. */
static double seesaw_side(const View *v, int64_t sample) {
    enum { TERMS = 32 }; /* that each end gives to a sum */
    int64_t few = MAX(MIN(TERMS / v->S, v->N / 4), 1);
    if (sample < few)
        return 1;
    return sample >= v->N - few ? -1 : 0;
}

static void enter_run(Cursor *at) {
    const View *v = &at->data->view;
    bool across = OPS[at->data->c.op].across_batch;
    bool last_sample = at->run / v->G == v->N - 1;
    if (across && at->run % v->G == 0)
        at->groups = at->first_group;
    uint32_t draws[GROUP_DRAWS];
    random_draw(&at->groups, draws, GROUP_DRAWS);
    recipes_for(at->data, draws, &at->x, &at->dy);
    if (last_sample && at->data->c.fill == FILL_IMPULSE)
        at->dy.scale = at->dy.last_scale;
    if (at->data->c.fill == FILL_SEESAW) {
        double side = seesaw_side(v, at->run / v->G);
        at->dy.scale *= side;
        at->dy.shift *= side;
        at->dy.follows *= side;
    }
    if (across && !last_sample)
        at->x.special_last = at->dy.special_last = false;
}

VECTORIZED static void apply_recipe(const Recipe *recipe, const double *z, const double *x_z,
                                    double *out, int64_t count, bool ends_run) {
    Recipe r = *recipe;
    for (int64_t i = 0; i < count; i++)
        out[i] = recipe_value(&r, z[i], x_z[i]);
    if (ends_run && r.special_last)
        out[count - 1] = recipe_last_value(&r, z[count - 1]);
}

static void make_chunk(Cursor *at, const double *x_z, const double *dy_z, double *x, double *dy,
                       int64_t count) {
    int64_t length = at->data->view.D * at->data->view.S;
    for (int64_t i = 0; i < count;) {
        if (at->done == 0)
            enter_run(at);
        int64_t part = MIN(count - i, length - at->done);
        bool ends_run = at->done + part == length;
        apply_recipe(&at->x, x_z + i, x_z + i, x + i, part, ends_run);
        apply_recipe(&at->dy, dy_z + i, x_z + i, dy + i, part, ends_run);
        at->run += ends_run;
        at->done = ends_run ? 0 : at->done + part;
        i += part;
    }
}

/* Splits each value between x and residual. The residual takes at least half, so the subtraction
 * is exact and the sum costs no budget. */
static void split_off_residual(const CaseData *data, Random *random, Slice slice, double *x) {
    const DtypeInfo *format = &DTYPES[data->inputs.of[RESIDUAL].dtype];
    uint32_t draws[CHUNK];
    double residual[CHUNK];
    random_draw(random, draws, slice.length);
    for (int64_t i = 0; i < slice.length; i++) {
        double sum = round_to(x[i], format);
        double larger = round_to(sum * (1 + uniform_from(draws[i])) / 2, format);
        x[i] = round_to(sum - larger, &DTYPES[data->c.dtype]);
        residual[i] = sum - x[i]; /* a wider residual takes up what x cannot hold */
    }
    values_store(&data->inputs.of[RESIDUAL], slice, residual);
}

/* With a pattern the residual is drawn apart from x, so that their sum really rounds. */
static bool has_own_residual(const Case *c) {
    return c->pattern[RESIDUAL] && pattern_is_finite(c->pattern[RESIDUAL]);
}

static Random stream_from(const CaseData *data, uint64_t stream, int64_t draws) {
    Random random = input_stream(data, stream);
    random_skip(&random, (uint64_t)draws);
    return random;
}

static Cursor cursor_at(const CaseData *data, int64_t run) {
    int64_t group = OPS[data->c.op].across_batch ? run % data->view.G : run;
    return (Cursor){data, input_stream(data, GROUP_STREAM),
                    stream_from(data, GROUP_STREAM, GROUP_DRAWS * group), .run = run};
}

void recipes_of_runs(const CaseData *data, Recipes *recipes) {
    for (Cursor at = cursor_at(data, 0); at.run < data->view.N * data->view.G; at.run++) {
        enter_run(&at);
        recipes[at.run] = (Recipes){at.x, at.dy};
    }
}

void generate_runs(const CaseData *data, int64_t first_run, int64_t end_run) {
    int64_t start = first_run * data->view.D * data->view.S;
    int64_t end = end_run * data->view.D * data->view.S;
    Cursor at = cursor_at(data, first_run);
    Random x_random = stream_from(data, X, start);
    Random dy_random = stream_from(data, DY, start);
    Random residual_random = stream_from(data, RESIDUAL, start);
    double x_z[CHUNK];
    double dy_z[CHUNK];
    double x[CHUNK] = {0};
    double dy[CHUNK] = {0};
    for (int64_t first = start; first < end; first += CHUNK) {
        Slice slice = slice_run(first, MIN(CHUNK, end - first));
        draw_normals(&x_random, x_z, slice.length);
        draw_normals(&dy_random, dy_z, slice.length);
        make_chunk(&at, x_z, dy_z, x, dy, slice.length);
        if ((data->tensors & TENSOR(RESIDUAL)) && !has_own_residual(&data->c))
            split_off_residual(data, &residual_random, slice, x);
        values_store(&data->inputs.of[X], slice, x);
        if (data->tensors & TENSOR(DY))
            values_store(&data->inputs.of[DY], slice, dy);
    }
}

/* Running statistics are near those of the data, as in a trained model, but never equal to them. */
static void fill_running(CaseData *data) {
    Random groups = input_stream(data, GROUP_STREAM);
    Random means = input_stream(data, RUNNING_MEAN);
    Random variances = input_stream(data, RUNNING_VAR);
    for (int64_t channel = 0; channel < data->view.G; channel++) {
        uint32_t draws[GROUP_DRAWS];
        Recipe x;
        Recipe dy;
        random_draw(&groups, draws, GROUP_DRAWS);
        recipes_for(data, draws, &x, &dy);
        double spread = x.scale + fabs(x.step) > 0 ? x.scale + fabs(x.step) : sqrt(data->c.eps);
        spread = data->c.fill == FILL_TAIL ? 1 : spread; /* or the last element would overflow y */
        double z[2];
        draw_normals(&means, &z[0], 1);
        draw_normals(&variances, &z[1], 1);
        double mean = x.shift + spread * z[0] / 2;
        double variance = spread * spread * power_of_two(z[1]);
        values_store(&data->inputs.of[RUNNING_MEAN], slice_run(channel, 1), &mean);
        values_store(&data->inputs.of[RUNNING_VAR], slice_run(channel, 1), &variance);
    }
}

/* For a backward that no forward has given a mask. */
static void fill_mask(CaseData *data, TensorId tensor) {
    const Values *values = &data->inputs.of[tensor];
    Random random = input_stream(data, tensor);
    uint32_t draws[CHUNK];
    for (int64_t first = 0; first < values->count; first += CHUNK) {
        int64_t count = MIN(CHUNK, values->count - first);
        random_draw(&random, draws, count);
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)values->data)[first + i] = uniform_from(draws[i]) >= data->c.dropout;
    }
}

static void fill_operand(CaseData *data, TensorId tensor) {
    const Values *values = &data->inputs.of[tensor];
    if (TENSOR(tensor) & MASKS) {
        fill_mask(data, tensor);
    } else if (tensor == Y_SCALE && !case_has(&data->c, OPT_QUANT_STATIC)) {
        for (int64_t i = 0; i < values->count; i++) /* no kernel has chosen them yet */
            values_store(values, slice_run(i, 1), &(double){NAN});
    } else if (tensor == Y_SCALE || TENSORS[tensor].extent == ONE_VALUE) {
        Random random = input_stream(data, tensor);
        uint32_t draw = 0;
        random_draw(&random, &draw, 1);
        values_store(values, slice_run(0, 1),
                     &(double){scalar_value(data, tensor, uniform_from(draw))});
    } else if (tensor != Y1) {
        Spread spread = operand_spread(data, tensor);
        fill_affine(data, tensor, spread.scale, spread.shift);
    }
}

void generate_other_inputs(CaseData *data) {
    fill_affine(data, GAMMA, 0.5, data->conventions & NC_ZERO_CENTERED_GAMMA ? 0 : 1);
    TensorSet own_recipe =
        TENSOR(X) | TENSOR(RESIDUAL) | TENSOR(GAMMA) | TENSOR(DY) | RUNNING_STATISTICS;
    TensorSet standard_normal = ALL_TENSORS & ~own_recipe & ~FORWARD_OUTPUTS & ~FUSED_TENSORS;
    FOR_EACH_TENSOR (tensor, data->tensors & FUSED_TENSORS)
        if (data->inputs.of[tensor].data)
            fill_operand(data, tensor);
    if (has_own_residual(&data->c))
        standard_normal |= TENSOR(RESIDUAL);
    if (data->tensors & RUNNING_STATISTICS)
        fill_running(data);
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        if ((standard_normal & TENSOR(tensor)) || data->c.pattern[tensor] == PATTERN_NORMAL)
            fill_affine(data, tensor, 1, 0);
    apply_patterns(data);
    const Values *step = &data->inputs.of[Y_SCALE];
    if (case_has(&data->c, OPT_QUANT_STATIC) && (data->conventions & NC_INVERSE_SCALE))
        values_store(step, slice_run(0, 1), &(double){1 / values_at(step, 0)});
}

static void generate_part(void *context, int part) {
    const CaseData *data = context;
    int64_t runs = data->view.N * data->view.G;
    int parts = part_count(data);
    generate_runs(data, part_start(runs, part, parts), part_start(runs, part + 1, parts));
}

void generate_inputs(CaseData *data) {
    parallel_for(data->settings.threads, part_count(data), generate_part, data);
    generate_other_inputs(data);
}
