/* What a Python worker is told of a call beyond its nc_call, and what it tells in return.
 * python/normcheck/_abi.py has the same declarations. */
#pragma once

#include <stdint.h>

#include "model/tensors.h"

typedef enum {
    PLAIN_CALL,
    CREATE_GRAPH, /* a backward that can itself be differentiated */
    /* These are backward calls that write no output, but derivatives along the tangents. */
    DOUBLE_BACKWARD, /* of y and of each gradient */
    FORWARD_MODE,    /* of y */
    FORWARD_TWICE    /* the second, of y */
} CallMode;

typedef enum { NO_COMPLAINT, OUT_OF_MEMORY, NO_GRADIENT, WRONG_DTYPE, MISSING_TOOL } Complaint;

/* Dense, on the host; NULL for a tensor that has none. */
typedef struct {
    double *tangents[TENSOR_COUNT], *results[TENSOR_COUNT];
} Derivatives;

typedef struct {
    int32_t edition;
    int32_t mode;      /* a CallMode */
    int32_t timing;    /* the outputs are not read */
    int32_t view_lead; /* how many bytes before each tensor its storage is to start */
    int32_t stacked;   /* another forward is to come between this backward and its own */
    int32_t complaint; /* a Complaint, which goes with NC_FAILED */
    const Derivatives *derivatives;
} FrameworkCall;
