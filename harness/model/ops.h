/* The table of ops. Each is the one formula of oracle/stages/normalize.h, as its row varies it. */
#pragma once

#include "model/editions.h"
#include "model/tensors.h"

/* In the order of nc_op's bits. */
typedef enum { LAYER_NORM, RMS_NORM, GROUP_NORM, INSTANCE_NORM, BATCH_NORM, L2_NORM, OP_COUNT } Op;

typedef uint32_t OpSet;
_Static_assert(OP_COUNT < 32, "an OpSet has a bit for each op");

typedef struct {
    const char *name;
    int edition; /* the first that draws it */
    int least_rank;
    TensorSet parameters; /* of its plain call */
    bool by_rows;         /* x is rows by cols; otherwise batch by channels by spatial */
    bool centered;        /* the mean is subtracted */
    bool across_batch;    /* the statistics reduce the batch too */
    bool may_run;         /* it can keep running statistics */
    bool undivided;       /* its sums are divided by 1, and not by the number of their terms */
} OpInfo;

#define GAMMA_AND_BETA (TENSOR(GAMMA) | TENSOR(BETA))

static const OpInfo OPS[] = {
    {"layer_norm", 1, 1, GAMMA_AND_BETA, .by_rows = true, .centered = true},
    {"rms_norm", 1, 1, TENSOR(GAMMA), .by_rows = true},
    {"group_norm", 1, 2, GAMMA_AND_BETA, .centered = true},
    {"instance_norm", 1, 3, GAMMA_AND_BETA, .centered = true, .may_run = true},
    {"batch_norm", 1, 2, GAMMA_AND_BETA, .centered = true, .across_batch = true, .may_run = true},
    {"l2_norm", 2, 1, 0, .by_rows = true, .undivided = true},
};
_Static_assert(COUNT_OF(OPS) == OP_COUNT, "each op has a row");

/* The ops that an option has a meaning for. */
typedef enum {
    ANY_OP,
    ROW_OPS,
    CHANNEL_OPS,
    OPS_WITH_GAMMA,
    OPS_WITH_BETA,
    OPS_WITH_GAMMA_ALONE,
    OPS_THAT_MAY_RUN,
    ROW_OPS_WITH_GAMMA,
    OPS_WITHIN_SAMPLE
} OpClass;

bool op_is(Op op, OpClass class);
OpSet ops_in(OpClass class);
OpSet ops_of_edition(int edition);

bool op_parse(const char *text, Op *op, Error *error);
