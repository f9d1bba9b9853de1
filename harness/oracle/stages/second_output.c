#include "oracle/stages/second_output.h"

#include "oracle/stages/add.h"
#include "oracle/stages/normalize.h"

typedef struct {
    double *gamma, *beta, *dy;
    Bounded y, w;
    ParameterSums sums[MOST_NORM_SUMS];
} State;

static void open_second(Stage *stage, Pool *pool) {
    State *state = stage->state;
    double **arrays[] = {&state->gamma,   &state->beta,    &state->dy,     &state->y.value,
                         &state->y.error, &state->w.value, &state->w.error};
    pool_arrays(pool, stage->computation->data->view.group_size, arrays, COUNT_OF(arrays));
}

static void forward(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    const State *state = stage->state;
    Norm second = norm_piece(stage->norm, piece, FORWARD);
    second.gamma = state->gamma;
    second.beta = state->beta;
    second.y = state->y.value;
    second.e_y = state->y.error;
    stage_load(stage, piece, GAMMA1, second.gamma);
    stage_load(stage, piece, BETA1, second.beta);
    for (int64_t i = 0; i < piece->size; i++)
        second.gamma[i] += second.gamma_offset;
    norm_y(&second);
    stage->side = (SideOutput){Y1, piece->slice, state->y};
    STORE.forward(stage, piece, in, out);
}

static Bounded backward(Stage *stage, const Group *group, Bounded d_out) {
    const State *state = stage->state;
    Norm *norm = stage->norm;
    stage_load(stage, group, DY1, state->dy);
    for (int64_t i = 0; i < group->size; i++) {
        double size = fabs(state->dy[i]) * scale_size(state->gamma[i], norm->gamma_offset);
        state->w.value[i] = state->dy[i] * state->gamma[i];
        state->w.error[i] = norm->precision.few * size + norm->precision.tiny;
    }
    norm->second_w = state->w;
    return d_out;
}

static void open_sums(Stage *stage, Direction direction, Pool *pool) {
    stage->sums = ((State *)stage->state)->sums;
    if (direction == BACKWARD)
        stage->sum_count = parameter_gradients_open(stage->sums, stage->computation->data, pool);
}

static void accumulate(Stage *stage, Direction direction) {
    (void)direction;
    Norm second = *stage->norm;
    second.dy = ((const State *)stage->state)->dy;
    second.e_dy = NULL;
    stage_load(stage, &second.group, DY1, second.dy);
    parameter_gradients_add(stage->sums, &second);
}

static Estimate output(const Stage *stage, TensorId tensor, int64_t entry) {
    return parameter_gradient(stage, tensor == DGAMMA1 ? DGAMMA : DBETA, entry);
}

const StageKind SECOND_OUTPUT = {.state_size = sizeof(State),
                                 .open = open_second,
                                 .forward = forward,
                                 .backward = backward,
                                 .outputs = TENSOR(DGAMMA1) | TENSOR(DBETA1),
                                 .open_sums = open_sums,
                                 .accumulate = accumulate,
                                 .output = output};
