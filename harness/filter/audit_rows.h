/* The CPU's own judgement of single rows of a filtered case, set beside the GPU's. */
#pragma once

#include "filter/filter.h"

/* Draws and judges a row, adds its y or dx to `comparison`, and leaves the row on the host.
 * `score` is the GPU's for it. False if memory runs out, or if the two disagree in any bit. */
bool audit_row(Filter *filter, Direction direction, const Tensors *got, int64_t row, RowScore score,
               Comparison *comparison);
