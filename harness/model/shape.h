/* The sizes of a tensor's axes. */
#pragma once

#include "base/text.h"
#include "include/normcheck.h"

typedef struct {
    int rank;
    int64_t dims[NC_MAX_RANK];
} Shape;

/* Far past any device's memory, and small enough that sizes in bytes cannot overflow. */
#define MAX_ELEMENTS (INT64_C(1) << 40)

Text shape_text(const Shape *shape);                         /* 4x2x2x4 */
int64_t shape_product(const Shape *shape, int from, int to); /* of the axes from..to-1 */
