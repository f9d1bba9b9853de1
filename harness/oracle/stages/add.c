#include "oracle/stages/add.h"

#include "oracle/stages/dropout.h"

/* A kernel may add several operands in any order, so each addition rounds at the size of its terms,
 * and not of its result. */
VECTORIZED static void add_in_any_order(const Precision *precision, Bounded in, int64_t size,
                                        Bounded out) {
    double few = precision->few;
    for (int64_t i = 0; i < size; i++) {
        out.error[i] +=
            few * (fabs(in.value[i]) + fabs(out.value[i])) + (in.error ? in.error[i] : 0);
        out.value[i] += in.value[i];
    }
}

VECTORIZED static void add_residual(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    double u = stage->computation->precision.u;
    int64_t size = piece->size;
    stage_load(stage, piece, RESIDUAL, out.value);
    if (in.error && case_has_any(&piece->data->c, FUSED_STAGES)) {
        memset(out.error, 0, (size_t)size * sizeof *out.error);
        add_in_any_order(&stage->computation->precision, in, size, out);
        return;
    }
    for (int64_t i = 0; i < size; i++) {
        out.value[i] += in.value[i];
        out.error[i] = u * fabs(out.value[i]) + (in.error ? in.error[i] : 0);
    }
}

static Bounded pass_on(Stage *stage, const Group *group, Bounded d_out) {
    (void)stage, (void)group;
    return d_out;
}

const StageKind ADD_RESIDUAL = {
    .forward = add_residual, .backward = pass_on, .operand_gradient = pass_on};

typedef struct {
    Dropout dropout;
    Bounded d_operand;
} State;

static bool has_mask(const Stage *stage) {
    return stage->info->mask != X && case_has(&stage->computation->data->c, OPT_DROPOUT);
}

static void open_add(Stage *stage, Pool *pool) {
    State *state = stage->state;
    state->d_operand = bounded_take(pool, stage->computation->data->view.group_size);
    if (has_mask(stage))
        state->dropout = dropout_open(stage, pool);
}

static void add(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    const State *state = stage->state;
    const Precision *precision = &stage->computation->precision;
    stage_load(stage, piece, first_tensor(stage->info->operands), out.value);
    memset(out.error, 0, (size_t)piece->size * sizeof *out.error);
    if (has_mask(stage))
        bounded_multiply(precision, out, dropout_factors(&state->dropout, stage, piece),
                         piece->size, out);
    add_in_any_order(precision, in, piece->size, out);
}

static Bounded operand_gradient(Stage *stage, const Group *group, Bounded d_out) {
    const State *state = stage->state;
    if (has_mask(stage)) {
        bounded_multiply(&stage->computation->precision, d_out, state->dropout.factors, group->size,
                         state->d_operand);
        return state->d_operand;
    }
    if (d_out.error)
        return d_out;
    return (Bounded){d_out.value,
                     memset(state->d_operand.error, 0, (size_t)group->size * sizeof(double))};
}

const StageKind ADD = {.state_size = sizeof(State),
                       .open = open_add,
                       .forward = add,
                       .backward = pass_on,
                       .operand_gradient = operand_gradient};

static void store(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    (void)stage;
    for (int64_t i = 0; i < piece->size; i++) {
        out.value[i] = in.value[i];
        out.error[i] = in.error ? in.error[i] : 0;
    }
}

const StageKind STORE = {.forward = store, .backward = pass_on};
