/* A plan while it is being drawn, and the parts that suites are made of. */
#ifndef PLAN_DRAFT_H
#define PLAN_DRAFT_H

#include "plan/features.h"

typedef struct {
    Space space;
    Plan *plan;
    uint64_t *seen; /* an open-addressed set of case hashes */
    int64_t seen_count, seen_size;
    bool exhausted;
} Draft;

/* A case that is there already goes in with another seed. */
void draft_add(Draft *draft, Case c);
void draft_add_once(Draft *draft, Case c); /* or is left out */

/* Adds a case of this shape, if the subject can be given one. */
bool draft_add_shaped(Draft *draft, Levels levels, Case c, int percent);

/* Draws until a case has all the levels that `wanted` fixes. False if none comes. */
bool draft_find(Draft *draft, const Levels *wanted, int percent, Levels *levels, Case *c);

/* The plain call with the default eps, on `fill` unless other fills were asked for. */
Levels plain_on(const Draft *draft, Fill fill);

/* The next of a set after `from`, going round. */
int next_in(uint32_t set, int from);

/* Adds cases until every pair of levels that can occur together does. */
void add_pairs(Draft *draft);

void add_essentials(Draft *draft); /* shapes that every run has */
void add_landmarks(Draft *draft);  /* calls that pairs alone might miss */
void add_long_sums(Draft *draft);  /* where 16-bit partial sums would hide from other fills */
void add_huge(Draft *draft);       /* past 2^31 and 2^32 elements */
void add_given_shapes(Draft *draft);

#endif
