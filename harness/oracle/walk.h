/* Walks a problem and says what each output should be: its value and its budget. */
#pragma once

#include "oracle/rounding.h"

/* Some elements of one output. The budget already has the user's tolerances applied. */
typedef struct {
    TensorId tensor;
    Slice slice;
    const double *value, *budget;
} Expected;

/* Returns false to end the walk. */
typedef bool Visitor(void *context, const Expected *expected);

/* A departure from the formula, made just after one of its steps. */
typedef enum { AFTER_LOAD, AFTER_STATISTICS, AFTER_NORMALIZE, AFTER_MEANS, AFTER_DX } Step;
typedef struct {
    void (*apply)(void *context, Group *g, Step step);
    void *context;
} Variant;

typedef struct {
    CaseData *problem;
    Group group;
    bool saved;    /* the inputs hold what a right forward stores */
    double *spare; /* one group's worth */
    /* The outputs that are not shaped like x, whole, as the last walk left them. */
    double *value[TENSOR_COUNT], *budget[TENSOR_COUNT];
} Oracle;

/* Its memory lasts as long as the problem. */
bool oracle_open(Oracle *o, CaseData *p);

/* Gives a copy of an oracle its own group, so that it can work beside the original. */
void oracle_set_apart(Oracle *copy, Pool *pool);

/* Puts y, sum, mean and rstd among the inputs, as a right forward stores them. Judging a forward
 * does so in passing, if there is room for them. */
void oracle_save_forward(Oracle *o);

/* Visits every element of every output once. `variant` may be NULL. False if the visitor ended
 * the walk or memory ran out, which leaves the problem's pool exhausted. */
bool oracle_walk(Oracle *o, Direction direction, const Variant *variant, Visitor *visit,
                 void *context);

/* The same on threads, with a context of `size` bytes for each of the problem's parts. The first
 * also gets the outputs that are not shaped like x. */
bool oracle_walk_parts(Oracle *o, Direction direction, Visitor *visit, void *contexts, size_t size);

/* The same for one group, and so without the outputs that are sums over many. */
bool oracle_walk_group(Oracle *o, Direction direction, const Variant *variant, int64_t index,
                       Visitor *visit, void *context);

/* Leaves one group's forward and dx in o->group. dx and its budget are as a subject should
 * store them; o->spare is what dsum and += added. */
void oracle_gradient(Oracle *o, int64_t index);

/* Turns model budgets into those that the settings ask for. */
void apply_tolerance(const Tolerance *tolerance, const double *value, double *budget,
                     int64_t count);
