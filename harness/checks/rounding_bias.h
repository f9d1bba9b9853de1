/* How a 16-bit output was rounded, over many elements. Errors are in spacings of its format. */
#pragma once

#include "oracle/case_data.h"
#include "results/case_result.h"

typedef struct {
    double count;   /* of the elements whose value is known far better than a spacing */
    double up, out; /* the sums of the errors towards +inf, and away from zero */
    double far,
        due; /* how many took the farther neighbour, and how many stochastic rounding would */
    double far_from_tie, due_from_tie; /* the same, of those within a quarter of a neighbour */
} Roundings;

/* False if memory runs out. */
bool count_roundings(const CaseData *data, Direction direction, const Tensors *got,
                     Roundings found[TENSOR_COUNT]);

/* Whether the farther neighbour was taken about as often as stochastic rounding takes it. */
bool looks_stochastic(const Roundings *found);

/* Under NC_STOCHASTIC_ROUNDING, fails a direction whose outputs are biased. */
void check_rounding_bias(CaseData *data, Direction direction, const Tensors *got, PassResult *pass);
