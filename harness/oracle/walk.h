/* Walks a case and says what each output should be: its value and its budget. */
#pragma once

#include "oracle/pipeline.h"

typedef enum { WALK_DONE, WALK_STOPPED, WALK_NO_MEMORY } WalkEnd;

/* Those of a direction's outputs that the formula gives a value. */
TensorSet outputs_with_values(const CaseData *data, Direction direction);

/* Visits every element of every output once, unless the visitor stops it. */
WalkEnd oracle_walk(const Computation *computation, Direction direction, Visitor *visit,
                    void *context);

/* The same on threads, with a context of `size` bytes for each of the case's parts. The first also
 * gets the outputs that are sums over many groups. */
WalkEnd oracle_walk_parts(const Computation *computation, Direction direction, Visitor *visit,
                          void *contexts, size_t size);

/* The same for one group, and so without those sums. */
WalkEnd oracle_walk_group(const Computation *computation, Direction direction, int64_t index,
                          Visitor *visit, void *context);

/* Where to store expected values and budgets. Tensors with no data are passed over. */
typedef struct {
    Tensors value, budget;
} Kept;

/* A visitor whose context is a Kept. */
bool keep_expected(void *kept, const Expected *expected);
