#include "oracle/stages/quantize.h"

#include "oracle/stages/add.h"
#include "oracle/stages/scales.h"

typedef struct {
    Largest largest; /* of every group so far */
    int64_t block;
    double *steps;  /* one for each block of the group */
    Bounded scales; /* the same */
} State;

IN_VECTORIZED double clamped(double value, double lowest, double highest) {
    return MAX(MIN(value, highest), lowest);
}

VECTORIZED static void find_codes(const Computation *computation, double step, Bounded y,
                                  int64_t first, int64_t count, Bounded codes) {
    double lowest = computation->formula.lowest;
    double highest = computation->formula.highest;
    /* Kernels clamp int8 at -128, or at -127 to keep it symmetric. */
    double lowest_if_symmetric = MAX(lowest, -highest);
    double rounding = quantizer_rounding(&computation->precision);
    double inverse = 1 / step;
    const DtypeInfo format = *computation->precision.format;
    if (step == 0) { /* then every finite code stands for the same */
        for (int64_t i = first; i < first + count; i++) {
            codes.value[i] = y.value[i] * 0;
            codes.error[i] = -lowest;
        }
        return;
    }
#pragma omp simd
    for (int64_t i = first; i < first + count; i++) {
        double exact = y.value[i] * inverse;
        double error = error_if_stored(y.value[i], y.error[i], &format) * fabs(inverse) +
                       rounding * fabs(exact);
        double code = clamped(exact, lowest, highest);
        double above = clamped(exact + error, lowest_if_symmetric, highest) - code;
        double below = code - clamped(exact - error, lowest, highest);
        codes.value[i] = code + exact * 0; /* NaN where y is not finite */
        codes.error[i] = error < INFINITY ? MAX(above, below) : INFINITY;
    }
}

static void by_given_scale(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    const Computation *computation = stage->computation;
    State *state = stage->state;
    if (!stage->result_is_used)
        return;
    if (computation->inputs.of[AMAX].data)
        state->largest = largest_with(state->largest, &computation->formula, in, 0, piece->size);
    double step = step_of_scale(computation, values_at(&computation->inputs.of[Y_SCALE], 0));
    find_codes(computation, step, in, 0, piece->size, out);
}

static Largest larger(Largest a, Largest b) {
    if (isnan(a.value) || isnan(b.value))
        return (Largest){NAN, NAN, NAN};
    return (Largest){MAX(a.value, b.value), MAX(a.least, b.least), MAX(a.most, b.most)};
}

static void merge_amax(Stage *stage, const Stage *later) {
    State *state = stage->state;
    state->largest = larger(state->largest, ((const State *)later->state)->largest);
}

static Estimate amax(const Stage *stage, TensorId tensor, int64_t entry) {
    const Computation *computation = stage->computation;
    double earlier = computation->formula.ignores_earlier_amax
                         ? 0
                         : values_at(&computation->inputs.of[tensor], entry);
    Largest own =
        largest_if_stored(((const State *)stage->state)->largest, computation->precision.format);
    Largest all = larger(own, (Largest){earlier, earlier, earlier});
    return (Estimate){all.value, MAX(all.most - all.value, all.value - all.least)};
}

static Bounded straight_through(Stage *stage, const Group *group, Bounded d_out) {
    return STORE.backward(stage, group, d_out);
}

const StageKind QUANTIZE_BY_GIVEN_SCALE = {.state_size = sizeof(State),
                                           .forward = by_given_scale,
                                           .backward = straight_through,
                                           .outputs = TENSOR(AMAX),
                                           .merge = merge_amax,
                                           .output = amax};

static void open_own_scales(Stage *stage, Pool *pool) {
    const CaseData *data = stage->computation->data;
    State *state = stage->state;
    state->block = case_scale_block(&data->c);
    pool_arrays(pool, data->view.group_size / state->block,
                (double **[]){&state->steps, &state->scales.value, &state->scales.error}, 3);
}

static void judge_scales(Stage *stage, const Group *group, Bounded in) {
    const Computation *computation = stage->computation;
    const State *state = stage->state;
    int64_t blocks = group->size / state->block;
    Slice slice = slice_run(group->index * blocks, blocks);
    if (!stage->result_is_used)
        return;
    const Values *own = &computation->inputs.of[Y_SCALE];
    values_load(own, slice, state->steps);
    for (int64_t i = 0; i < blocks; i++) {
        Largest largest =
            largest_with((Largest){0}, &computation->formula, in, i * state->block, state->block);
        Estimate due = expected_scale(computation, largest, state->steps[i]);
        state->scales.value[i] = due.value;
        state->scales.error[i] = due.error;
        double scale = state->steps[i];
        if (isnan(scale) || isnan(due.value)) /* where there is none, take that of a right kernel */
            scale = round_to(MIN(DTYPES[own->dtype].highest, due.value), &DTYPES[own->dtype]);
        state->steps[i] = step_of_scale(computation, scale);
    }
    stage->side = (SideOutput){Y_SCALE, slice, state->scales};
}

static void by_own_scales(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    const State *state = stage->state;
    for (int64_t done = 0; stage->result_is_used && done < piece->size;) {
        int64_t column = piece->first + done;
        int64_t count = MIN(state->block - column % state->block, piece->size - done);
        find_codes(stage->computation, state->steps[column / state->block], in, done, count, out);
        done += count;
    }
}

const StageKind QUANTIZE_BY_OWN_SCALES = {.state_size = sizeof(State),
                                          .open = open_own_scales,
                                          .reduce = judge_scales,
                                          .forward = by_own_scales,
                                          .backward = straight_through};
