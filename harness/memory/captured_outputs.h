/* What a call wrote. The periods of a tiled case should be alike but need not be identical, so
 * each element's least and greatest value is kept: if both pass, all between them do. */
#pragma once

#include "checks/compare.h"

typedef struct {
    Tensors values; /* the least, where periods differ */
    Tensors greatest;
    int64_t *period_of[2][TENSOR_COUNT]; /* where the least and the greatest were seen */
    TensorSet tensors, spread;
    /* A repeat that gives the same bits as `twin` borrows its values, and so takes no memory. */
    const Tensors *twin;
    Tensors room;
} Outputs;

bool outputs_open(Outputs *outputs, CaseData *data, TensorSet tensors);

/* Takes in a whole dense output. */
void outputs_take(Outputs *outputs, TensorId tensor, const void *seen, int threads);

/* Takes in another period's values. Returns false once more of them cannot matter. */
bool outputs_widen(Outputs *outputs, CaseData *data, TensorId tensor, const Values *other,
                   int64_t period);

bool outputs_identical(const Outputs *a, const Outputs *b, TensorId tensor);
int64_t outputs_count_nans(const Outputs *outputs);

/* Judges both ends, with indices into the whole tensor. `kept` is as for `judge`. */
bool outputs_judge(const Outputs *outputs, CaseData *data, Direction direction, Kept *kept,
                   Comparisons *comparisons);
