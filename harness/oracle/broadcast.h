/* An operand that many elements of x share: which entry each element takes, and the sums that make
 * the operand's gradient. */
#pragma once

#include "oracle/bounded.h"
#include "oracle/parameter_sums.h"
#include "oracle/rounding.h"

/* An operand spans some of x's first axes, and some neighbouring later ones. */
typedef struct {
    int64_t outer_size;  /* the elements of x for each entry of the first; 0 if there are none */
    int64_t inner_count; /* the entries of the later ones */
    int64_t run;         /* the neighbouring elements that share an entry */
    bool spans_batch;
} BroadcastMap;

BroadcastMap broadcast_map(const CaseData *data, TensorId tensor);

/* The entry for the element of x that is number `flat`. Those of a group are neighbours. */
static inline int64_t broadcast_entry(const BroadcastMap *map, int64_t flat) {
    int64_t outer = map->outer_size ? flat / map->outer_size : 0;
    return outer * map->inner_count + flat / map->run % map->inner_count;
}

void broadcast_load(const BroadcastMap *map, const Values *values, const Group *piece, double *to);

typedef struct {
    ParameterSums terms;
    double *errors; /* that the terms arrive with */
    int64_t entries;
} BroadcastSums;

/* Zeros, in memory from `pool`. */
BroadcastSums broadcast_sums_open(const CaseData *data, TensorId gradient, Pool *pool);
void broadcast_sums_add(const BroadcastSums *sums, const BroadcastMap *map, const Group *group,
                        Bounded terms);
void broadcast_sums_merge(const BroadcastSums *sums, const BroadcastSums *more);

/* The shape of each of a gradient's sums. */
Chain broadcast_chain(const CaseData *data, TensorId gradient);
Estimate broadcast_sum(const BroadcastSums *sums, Chain chain, const Precision *precision,
                       int64_t entry);
