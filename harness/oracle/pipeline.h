/* The stages of a call, run on one group at a time. Each thread has a pipeline of its own. */
#pragma once

#include "oracle/stage_table.h"
#include "oracle/stages/normalize.h"

/* Some elements of one output. The budget already has the user's tolerances applied. */
typedef struct {
    TensorId tensor;
    Slice slice;
    const double *value, *budget;
} Expected;

/* Returns false to end the walk. */
typedef bool Visitor(void *context, const Expected *expected);

typedef struct {
    const Computation *computation;
    int count;
    int last_reducing; /* the stages from this one on can work in pieces */
    Norm *norm;        /* the normalize stage's state */

    Group group;
    double *x, *dy;
    Bounded reduced; /* what goes into the last stage that reduces */
    Bounded y, dx;   /* of the whole group, after a forward that was not in pieces, or a backward */
    double *e_dy, *addend, *budget;

    /* The outputs that it shows to the visitor as they come. None, unless the caller sets these. */
    TensorSet shown;
    bool shows_errors; /* as they are, without the user's tolerances */
    Visitor *visit;
    void *context;

    Stage stages[STAGE_COUNT]; /* only the first `count` of these are set */
    Bounded results[STAGE_COUNT];
} Pipeline;

/* Its memory is from `pool`, and it must stay where it is. False if memory runs out. */
bool pipeline_open(Pipeline *pipeline, const Computation *computation, Pool *pool);

/* Moves to a group, and loads its values of `x`. */
void pipeline_load(Pipeline *pipeline, int64_t index, const Values *x);

/* Each is false if the visitor was. The first stops once the statistics are found, and the others
 * include it. Only where the backward `needs_y` is y left as after a forward. */
bool pipeline_reduce(Pipeline *pipeline);
bool pipeline_forward(Pipeline *pipeline, bool in_pieces);
bool pipeline_backward(Pipeline *pipeline, bool needs_y);

/* Shows some elements of an output, and leaves their errors changed into budgets. */
bool pipeline_show(const Pipeline *pipeline, TensorId tensor, Slice slice, Bounded values);

/* Turns the errors of an output into the budgets that the settings and conventions ask for. */
void errors_to_budgets(const CaseData *data, TensorId tensor, Bounded values, int64_t count);
