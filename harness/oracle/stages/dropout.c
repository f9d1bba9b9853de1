#include "oracle/stages/dropout.h"

Dropout dropout_open(const Stage *stage, Pool *pool) {
    int64_t size = stage->computation->data->view.group_size;
    return (Dropout){bounded_take(pool, size), bounded_take(pool, size)};
}

VECTORIZED Bounded dropout_factors(const Dropout *dropout, Stage *stage, const Group *piece) {
    const Computation *computation = stage->computation;
    const Dropout own = *dropout;
    double scale = computation->formula.kept_scale;
    double kept = computation->formula.inverts_mask ? 0 : 1;
    /* p may be rounded to f32 before it is taken from 1. */
    double e_scale = (computation->precision.few + computation->precision.u * scale) * scale;
    values_load(&computation->inputs.of[stage->info->mask], piece->slice, own.mask.value);
    for (int64_t i = 0; i < piece->size; i++) {
        own.mask.value[i] = own.mask.value[i] != 0 ? 1 : 0;
        own.mask.error[i] = 0;
        own.factors.value[i] = own.mask.value[i] == kept ? scale : 0;
        own.factors.error[i] = own.mask.value[i] == kept ? e_scale : 0;
    }
    stage->side = (SideOutput){stage->info->mask, piece->slice, own.mask};
    return own.factors;
}
