/* The shape grammar: B=1..8,S=1/128/512,H=64..4096:64. A plain shape is a sweep of one point. */
#pragma once

#include "base/parse.h"
#include "base/pool.h"
#include "model/shape.h"

typedef struct {
    int64_t first, step, count;
} Range;

typedef struct {
    const Range *ranges;
    int range_count;
    int64_t count; /* of its values */
    int copies;    /* the earlier axis whose size it has, or -1 */
} Dimension;

typedef struct {
    int rank;
    Dimension dims[NC_MAX_RANK];
    int64_t points;
    Shape least, greatest;
} Sweep;

bool sweep_parse(const char *text, Sweep *sweep, Pool *pool, Error *error);

/* The points are numbered from 0, with the last axis changing fastest. */
Shape sweep_point(const Sweep *sweep, int64_t number);

/* Reads one shape: 4,2,2,4 or 4x2x2x4 or (4, 2, 2, 4) or [4,2,2,4]. */
bool parse_shape(const char *text, Shape *shape, Error *error);
