#include "oracle/stages/activate.h"

typedef struct {
    Bounded slope, d_in;
} State;

static void open_activate(Stage *stage, Pool *pool) {
    int64_t size = stage->computation->data->view.group_size;
    *(State *)stage->state = (State){bounded_take(pool, size), bounded_take(pool, size)};
}

static void forward(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    const Computation *computation = stage->computation;
    const State *state = stage->state;
    curve_apply(computation->formula.activation, &computation->precision, in, piece->size, out,
                state->slope);
    if (stage_fault(stage)->slopes)
        stage_fault(stage)->slopes(computation->fault->trial, in.value, out.value,
                                   state->slope.value, piece->size);
}

static Bounded backward(Stage *stage, const Group *group, Bounded d_out) {
    const State *state = stage->state;
    bounded_multiply(&stage->computation->precision, d_out, state->slope, group->size, state->d_in);
    return state->d_in;
}

const StageKind ACTIVATE = {
    .state_size = sizeof(State), .open = open_activate, .forward = forward, .backward = backward};
