/* A look at the elements of one direction of one case, small enough to leave the worker. */
#pragma once

#include <limits.h>

#include "model/tensors.h"

enum { MAP_ROWS = 32, MAP_COLS = 64, MOST_LISTED = 16 };

typedef struct {
    int64_t index;
    double got, want, budget, score;
} Element;

typedef struct {
    int64_t count, wrong; /* no count if the direction has no such output */
    int listed;           /* all of a small tensor; otherwise its worst elements */
    Element elements[MOST_LISTED];
} Listing;

/* One output as rows by columns, each cell holding the worst score of the elements in it. */
typedef struct {
    TensorId tensor;
    int64_t rows, cols;
    int cell_rows, cell_cols; /* 0 if there is no map */
    float scores[MAP_ROWS][MAP_COLS];
} ErrorMap;

typedef struct {
    Listing of[TENSOR_COUNT];
    ErrorMap map;
    char pattern[192]; /* where the map's wrong elements lie */
} ElementDetails;

/* Brings it within range after a subject may have written over it. */
void details_repair(ElementDetails *details);

/* A request to see a case close up, and the answer. */
typedef struct {
    char folder[PATH_MAX]; /* for .npy files, or empty */
    ElementDetails details[DIRECTION_COUNT];
    Error error;
} DetailsRequest;
