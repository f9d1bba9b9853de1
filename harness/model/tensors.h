/* The ops, the fills and the tensors of a call. */
#pragma once

#include "base/text.h"

/* In the order of nc_op's bits. */
typedef enum { LAYER_NORM, RMS_NORM, GROUP_NORM, INSTANCE_NORM, BATCH_NORM, OP_COUNT } Op;

typedef struct {
    const char *name;
    int least_rank;
    bool by_rows;      /* x is rows by cols; otherwise batch by channels by spatial */
    bool centered;     /* the mean is taken */
    bool across_batch; /* the statistics reduce the batch too */
    bool may_run;      /* it can keep running statistics */
} OpInfo;

extern const OpInfo OPS[OP_COUNT];
bool op_parse(const char *text, Op *op, Error *error);

/* The numbers seed the data, so new fills go at the end. */
typedef enum {
    FILL_NORMAL,
    FILL_VARIED,
    FILL_OFFSET,
    FILL_PLATEAU,
    FILL_TINY,
    FILL_LARGE,
    FILL_CONSTANT,
    FILL_TAIL,
    FILL_IMPULSE,
    FILL_VAST,
    FILL_SEESAW,
    FILL_COUNT,
    FILL_GIVEN = FILL_COUNT /* read from files, so it cannot be drawn again */
} Fill;

extern const char *const FILL_NAMES[FILL_COUNT + 1];
bool fill_parse(const char *text, Fill *fill, Error *error);

/* Which tensor of a call. The order is that of nc_call's fields, and it seeds the data too. */
typedef enum {
    X,
    RESIDUAL,
    GAMMA,
    BETA,
    Y,
    SUM,
    MEAN,
    RSTD,
    RUNNING_MEAN,
    RUNNING_VAR,
    DY,
    DSUM,
    DX,
    DGAMMA,
    DBETA,
    TENSOR_COUNT,
    NO_TENSOR = TENSOR_COUNT
} TensorId;

extern const char *const TENSOR_NAMES[TENSOR_COUNT];

typedef uint16_t TensorSet; /* a set */
#define TENSOR(tensor) ((TensorSet)(1U << (tensor)))
#define ALL_TENSORS ((TensorSet)(TENSOR(TENSOR_COUNT) - 1))
#define OWN_LAYOUT_TENSORS (TENSOR(X) | TENSOR(Y) | TENSOR(DY) | TENSOR(DX))
#define X_SHAPED_TENSORS (OWN_LAYOUT_TENSORS | TENSOR(RESIDUAL) | TENSOR(SUM) | TENSOR(DSUM))
#define PARAMETER_TENSORS (TENSOR(GAMMA) | TENSOR(BETA) | TENSOR(DGAMMA) | TENSOR(DBETA))
#define SAVED_STATISTICS (TENSOR(MEAN) | TENSOR(RSTD))
#define RUNNING_STATISTICS (TENSOR(RUNNING_MEAN) | TENSOR(RUNNING_VAR))
#define GRADIENTS (TENSOR(DX) | TENSOR(DGAMMA) | TENSOR(DBETA))

static inline TensorId first_tensor(unsigned tensors) {
    return (TensorId)__builtin_ctz(tensors | TENSOR(NO_TENSOR));
}

#define FOR_EACH_TENSOR(tensor, tensors)                                                           \
    for (TensorId tensor = first_tensor(tensors); (tensor) < TENSOR_COUNT;                         \
         (tensor) = first_tensor((tensors) & (~1U << (tensor))))

Text tensors_text(TensorSet tensors, const char *separator);

typedef enum { FORWARD, BACKWARD, DIRECTION_COUNT } Direction;
extern const char *const DIRECTION_NAMES[DIRECTION_COUNT];
