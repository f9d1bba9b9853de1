/* A subject's cases counted by the number of groups (rows) and their size (cols). */
#pragma once

#include "results/run_result.h"

/* Enough for a band at each power of two that a size can reach. */
enum { MOST_BANDS = 64 };

/* The sizes along one side: each on its own if they are few, and otherwise in bands. */
typedef struct {
    int count;
    int64_t least[MOST_BANDS], most[MOST_BANDS]; /* of those that occur in each */
} Bands;

typedef struct {
    int32_t passed, failed, unchecked;
} Cell;

typedef struct {
    Bands rows, cols;
    Cell cells[MOST_BANDS][MOST_BANDS];
} Grid;

void grid_make(Grid *grid, const SubjectRun *subject);

Text band_text(const Bands *bands, int band); /* 768, or 513..1024 */
