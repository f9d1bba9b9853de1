#include "oracle/stages/add.h"

VECTORIZED static void forward(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    double u = stage->computation->precision.u;
    int64_t size = piece->size;
    stage_load(stage, piece, first_tensor(stage->info->operands), out.value);
    for (int64_t i = 0; i < size; i++) {
        out.value[i] += in.value[i];
        out.error[i] = u * fabs(out.value[i]) + (in.error ? in.error[i] : 0);
    }
}

static Bounded pass_on(Stage *stage, const Group *group, Bounded d_out) {
    (void)stage, (void)group;
    return d_out;
}

const StageKind ADD = {.forward = forward, .backward = pass_on, .operand_gradient = pass_on};
