/* What the filter's steps on the GPU are given. Every pointer is to the GPU's memory. */
#pragma once

#include "base/random.h"
#include "checks/formulas.h"
#include "oracle/recipe.h"

/* A row has a team of this many threads: one for each lane of a sum. */
enum { ROW_TEAM = LANES };

/* The columns that the CPU sums for itself. */
enum { STRIP_COLUMNS = 16 };

typedef struct {
    Statistics judged;     /* with the bounds of the subject's precision */
    Statistics in_float64; /* and of the forward that is differenced */
} RowStatistics;

/* A column's sums: the oracle's, and then those of the differences in gamma and in beta. */
enum {
    GAMMA_CHANGE = PARAMETER_SUM_COUNT,
    GAMMA_ROUNDING,
    BETA_CHANGE,
    BETA_ROUNDING,
    COLUMN_SUM_COUNT
};

typedef struct {
    Sum of[COLUMN_SUM_COUNT];
} ColumnSums;

typedef struct {
    double worst;    /* score; infinite where a budget is unbounded */
    uint64_t digest; /* the sum of its elements' */
} RowScore;

/* A right output often scores 0, whatever its budget. So the CPU also compares this, which depends
 * on the output, the reference, the budget and the scoring. */
FORMULA uint64_t digest_of(double got, Estimate want, const DtypeInfo *format) {
    return bits_of(got) + bits_of(score_of(-got, want, format, 1));
}

typedef struct {
    double x[STRIP_COLUMNS], dy[STRIP_COLUMNS];
} StripRow;

typedef struct {
    int64_t rows, cols;
    int parts; /* whose sums are merged in order, as the oracle's are */
    NormForm form, form_in_float64;
    Dtype dtype;
    DtypeInfo format;
    RandomSteps x_random, dy_random;
    int64_t strip_start;

    void *x, *dy, *right_y; /* dy and right_y are NULL in a case with no use for them */
    const void *got;        /* the subject's y, or its dx */
    double *gamma, *beta;   /* gamma is the whole scale */
    Recipes *recipes;
    RowStatistics *statistics;
    RowScore *scores;
    ColumnSums *part_sums, *sums;
    StripRow *strip;
} FilterJob;

/* Each step is a kernel of this name, and takes the job. The first four have a team for each row.
 * The others have a thread for each column of each part, for each column, and for each element of
 * the strip. */
#define FILTER_STEPS(STEP)                                                                         \
    STEP(draw_inputs)                                                                              \
    STEP(find_statistics)                                                                          \
    STEP(score_y)                                                                                  \
    STEP(score_dx)                                                                                 \
    STEP(sum_parts)                                                                                \
    STEP(merge_parts)                                                                              \
    STEP(cut_strip)
