#include "oracle/stages/multiply.h"

#include "oracle/stages/dropout.h"

typedef struct {
    Dropout dropout;
    double *gate;
    Bounded in, factor;
    Bounded slope; /* of a gate's curve */
    Bounded d_in, d_operand;
} State;

static TensorId operand_of(const Stage *stage) {
    return first_tensor(stage->info->operands);
}

static void open_multiply(Stage *stage, Pool *pool) {
    State *state = stage->state;
    int64_t size = stage->computation->data->view.group_size;
    double **arrays[] = {&state->gate,        &state->factor.value,    &state->factor.error,
                         &state->slope.value, &state->slope.error,     &state->d_in.value,
                         &state->d_in.error,  &state->d_operand.value, &state->d_operand.error};
    pool_arrays(pool, size, arrays, COUNT_OF(arrays));
    if (operand_of(stage) == NO_TENSOR)
        state->dropout = dropout_open(stage, pool);
}

static void find_gate(const Stage *stage, const Group *piece, const State *state) {
    const Computation *computation = stage->computation;
    stage_load(stage, piece, GATE, state->gate);
    curve_apply(computation->formula.gate, &computation->precision, (Bounded){state->gate, NULL},
                piece->size, state->factor, state->slope);
    if (stage_fault(stage)->slopes)
        stage_fault(stage)->slopes(computation->fault->trial, state->gate, state->factor.value,
                                   state->slope.value, piece->size);
}

/* 1 + mod_scale may be applied as n + n * mod_scale, which rounds at the size of both. */
VECTORIZED static void find_plain_factor(const Stage *stage, const Group *piece, Bounded factor) {
    const Computation *computation = stage->computation;
    double offset = operand_of(stage) == MOD_SCALE ? computation->formula.mod_offset : 0;
    double share = offset * computation->precision.few;
    stage_load(stage, piece, operand_of(stage), factor.value);
    for (int64_t i = 0; i < piece->size; i++) {
        factor.error[i] = share * (1 + fabs(factor.value[i]));
        factor.value[i] += offset;
    }
}

static void forward(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    State *state = stage->state;
    state->in = in;
    if (operand_of(stage) == NO_TENSOR)
        state->factor = dropout_factors(&state->dropout, stage, piece);
    else if (operand_of(stage) == GATE)
        find_gate(stage, piece, state);
    else
        find_plain_factor(stage, piece, state->factor);
    bounded_multiply(&stage->computation->precision, in, state->factor, piece->size, out);
}

static Bounded backward(Stage *stage, const Group *group, Bounded d_out) {
    const State *state = stage->state;
    bounded_multiply(&stage->computation->precision, d_out, state->factor, group->size,
                     state->d_in);
    return state->d_in;
}

static Bounded operand_gradient(Stage *stage, const Group *group, Bounded d_out) {
    const State *state = stage->state;
    const Precision *precision = &stage->computation->precision;
    bounded_multiply(precision, d_out, state->in, group->size, state->d_operand);
    if (operand_of(stage) == GATE)
        bounded_multiply(precision, state->d_operand, state->slope, group->size, state->d_operand);
    return state->d_operand;
}

const StageKind MULTIPLY = {.state_size = sizeof(State),
                            .open = open_multiply,
                            .forward = forward,
                            .backward = backward,
                            .operand_gradient = operand_gradient};
