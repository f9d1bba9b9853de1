/* The ops, the fills and the tensors of a call. */
#ifndef CORE_NAMES_H
#define CORE_NAMES_H

#include "core/base.h"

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
    ROLE_COUNT,
    NO_ROLE = ROLE_COUNT
} Role;

extern const char *const ROLE_NAMES[ROLE_COUNT];

typedef uint16_t Roles; /* a set */
#define ROLE(role) ((Roles)(1U << (role)))
#define ALL_ROLES ((Roles)(ROLE(ROLE_COUNT) - 1))
#define LAYOUT_ROLES (ROLE(X) | ROLE(Y) | ROLE(DY) | ROLE(DX))
#define X_SHAPED_ROLES (LAYOUT_ROLES | ROLE(RESIDUAL) | ROLE(SUM) | ROLE(DSUM))
#define PARAMETER_ROLES (ROLE(GAMMA) | ROLE(BETA) | ROLE(DGAMMA) | ROLE(DBETA))
#define SAVED_ROLES (ROLE(MEAN) | ROLE(RSTD))
#define RUNNING_ROLES (ROLE(RUNNING_MEAN) | ROLE(RUNNING_VAR))
#define GRADIENT_ROLES (ROLE(DX) | ROLE(DGAMMA) | ROLE(DBETA))

static inline Role first_role(unsigned roles) {
    return (Role)__builtin_ctz(roles | ROLE(NO_ROLE));
}

#define FOR_EACH_ROLE(role, roles)                                                                 \
    for (Role role = first_role(roles); (role) < ROLE_COUNT;                                       \
         (role) = first_role((roles) & (~1U << (role))))

Word roles_text(Roles roles, const char *separator);

typedef enum { FORWARD, BACKWARD, DIRECTION_COUNT } Direction;
extern const char *const DIRECTION_NAMES[DIRECTION_COUNT];

#endif
