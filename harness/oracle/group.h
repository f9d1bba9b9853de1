/* Where one group of a case lies: the elements that share a mean and a variance. The oracle works
 * a group at a time, so its memory follows the size of a group and not of a tensor. */
#pragma once

#include "oracle/case_data.h"
#include "oracle/sums.h"

typedef struct {
    const CaseData *data;
    int64_t index;
    int64_t sample; /* its place along N; 0 in batch norm */
    int64_t param;  /* its first entry of gamma */
    Slice slice;    /* in a tensor shaped like x */
    int64_t size;   /* of its arrays */
    double n;       /* the size, with the repeats of a tiled case counted */
    double divisor; /* of its sums: n, or 1 in an undivided op */
    int64_t first;  /* of a piece: where it starts in its group */
} Group;

Group group_at(const CaseData *data, int64_t index);

/* A long row is worked on in pieces, so that steps which take no sum over it stay in the fastest
 * cache. Any other group is its own one piece. This is the piece that starts at element `first`,
 * and the inputs in `next` start on their way into the cache for that piece of the next row. */
Group group_piece(const Group *group, int64_t first, TensorSet next);

/* How many groups of the whole case this group of a tiled one stands for. */
double group_repeats(const Group *group);

/* Sums the terms first..first+count-1, each as often as a tiled case repeats it. */
Sum group_sum_of(const Group *group, const Terms *terms, int64_t first, int64_t count,
                 Wanted wanted);

/* The sum of a[i], and of a[i] * b[i]; and more quickly its total alone, where `b` may be NULL. */
Sum group_sum(const Group *group, const double *a);
Sum group_dot(const Group *group, const double *a, const double *b);
double group_total(const Group *group, const double *a, const double *b);
