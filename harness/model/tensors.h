/* The table of a call's tensors. Ids, buffers, reports, dumps and Python all follow from it. */
#pragma once

#include "base/text.h"

typedef enum { FORWARD, BACKWARD, DIRECTION_COUNT } Direction;
extern const char *const DIRECTION_NAMES[DIRECTION_COUNT];

typedef enum {
    LIKE_X,
    PER_PARAMETER, /* an entry for each column, or each channel */
    PER_GROUP,     /* an entry for each set of elements that share a mean */
    PER_CHANNEL,
    BROADCAST, /* as the case's Broadcast for it says */
    PER_SCALE, /* an entry for each set of elements that share a quantizer's step */
    ONE_VALUE
} Extent;

/* In the order of nc_broadcast's bits. */
typedef enum {
    EACH_SAMPLE,
    EACH_FRAME,
    EACH_TOKEN,
    EACH_POSITION,
    EACH_COLUMN,
    EACH_ROW,
    ONE_FOR_ALL,
    BROADCAST_COUNT
} Broadcast;
extern const char *const BROADCAST_NAMES[BROADCAST_COUNT];

/* The backward reads all that the forward reads or writes. */
typedef enum {
    FORWARD_READS,
    FORWARD_WRITES,
    FORWARD_UPDATES,
    BACKWARD_READS,
    BACKWARD_WRITES
} Use;

/* A row has the id, the name (which is its field of nc_call), the extent, the use, and then any
 * other fields of TensorInfo. The number of a row seeds its data, so new rows go at the end. */
/* clang-format off */
#define TENSOR_TABLE(ROW) \
    ROW(X, x, LIKE_X, FORWARD_READS, .aliases = "input in inp src") \
    ROW(RESIDUAL, residual, LIKE_X, FORWARD_READS, .aliases = "skip res") \
    ROW(GAMMA, gamma, PER_PARAMETER, FORWARD_READS, .aliases = "weight scale w") \
    ROW(BETA, beta, PER_PARAMETER, FORWARD_READS, .aliases = "bias b shift") \
    ROW(Y, y, LIKE_X, FORWARD_WRITES, .aliases = "output out dst", .step = 4, .lies_over = X) \
    ROW(SUM, sum, LIKE_X, FORWARD_WRITES, .aliases = "residual_out", .step = 1, \
        .lies_over = RESIDUAL) \
    ROW(MEAN, mean, PER_GROUP, FORWARD_WRITES, .aliases = "mu saved_mean save_mean", .step = 2) \
    ROW(RSTD, rstd, PER_GROUP, FORWARD_WRITES, \
        .aliases = "inv_std inv_std_dev inv_rms rsigma inv_variance save_invstd", .step = 3) \
    ROW(RUNNING_MEAN, running_mean, PER_CHANNEL, FORWARD_UPDATES, \
        .aliases = "moving_mean input_mean", .step = 5) \
    ROW(RUNNING_VAR, running_var, PER_CHANNEL, FORWARD_UPDATES, \
        .aliases = "running_variance moving_variance input_var", .step = 5) \
    ROW(DY, dy, LIKE_X, BACKWARD_READS, .gradient_of = Y) \
    ROW(DSUM, dsum, LIKE_X, BACKWARD_READS, .gradient_of = SUM) \
    ROW(DX, dx, LIKE_X, BACKWARD_WRITES, .gradient_of = X, .step = 6, .lies_over = DY) \
    ROW(DGAMMA, dgamma, PER_PARAMETER, BACKWARD_WRITES, .gradient_of = GAMMA, .step = 7) \
    ROW(DBETA, dbeta, PER_PARAMETER, BACKWARD_WRITES, .gradient_of = BETA, .step = 7) \
    ROW(DRESIDUAL, dresidual, LIKE_X, BACKWARD_WRITES, .gradient_of = RESIDUAL, .step = 6) \
    ROW(GATE, gate, LIKE_X, FORWARD_READS, .aliases = "z") \
    ROW(MOD_SCALE, mod_scale, BROADCAST, FORWARD_READS, .broadcast = EACH_SAMPLE) \
    ROW(MOD_SHIFT, mod_shift, BROADCAST, FORWARD_READS, .broadcast = EACH_SAMPLE) \
    ROW(ROW_SCALE, row_scale, BROADCAST, FORWARD_READS, .broadcast = EACH_ROW) \
    ROW(PRE_SCALE, pre_scale, BROADCAST, FORWARD_READS, .broadcast = EACH_COLUMN) \
    ROW(PRE_BIAS, pre_bias, BROADCAST, FORWARD_READS, .broadcast = EACH_COLUMN) \
    ROW(PRE_SKIP, pre_skip, BROADCAST, FORWARD_READS, .broadcast = EACH_POSITION) \
    ROW(ADDEND, addend, LIKE_X, FORWARD_READS, .aliases = "post_add") \
    ROW(DGATE, dgate, LIKE_X, BACKWARD_WRITES, .gradient_of = GATE, .step = 6) \
    ROW(DMOD_SCALE, dmod_scale, BROADCAST, BACKWARD_WRITES, .gradient_of = MOD_SCALE, .step = 7) \
    ROW(DMOD_SHIFT, dmod_shift, BROADCAST, BACKWARD_WRITES, .gradient_of = MOD_SHIFT, .step = 7) \
    ROW(DPRE_SCALE, dpre_scale, BROADCAST, BACKWARD_WRITES, .gradient_of = PRE_SCALE, .step = 7) \
    ROW(DPRE_BIAS, dpre_bias, BROADCAST, BACKWARD_WRITES, .gradient_of = PRE_BIAS, .step = 7) \
    ROW(DPRE_SKIP, dpre_skip, BROADCAST, BACKWARD_WRITES, .gradient_of = PRE_SKIP, .step = 7) \
    ROW(DADDEND, daddend, LIKE_X, BACKWARD_WRITES, .gradient_of = ADDEND, .step = 6) \
    ROW(Y_SCALE, y_scale, PER_SCALE, FORWARD_WRITES, .aliases = "y_scales scales", .step = 3) \
    ROW(GLOBAL_SCALE, global_scale, ONE_VALUE, FORWARD_READS, .aliases = NULL) \
    ROW(AMAX, amax, ONE_VALUE, FORWARD_UPDATES, .step = 5) \
    ROW(AMAX_BOUND, amax_bound, ONE_VALUE, FORWARD_READS, .aliases = "scale_ub") \
    ROW(MASK, mask, LIKE_X, FORWARD_WRITES, .aliases = "dropout_mask") \
    ROW(MASK1, mask1, LIKE_X, FORWARD_WRITES, .aliases = "dropout_mask1") \
    ROW(X1, x1, LIKE_X, FORWARD_READS, .aliases = NULL) \
    ROW(GAMMA1, gamma1, PER_PARAMETER, FORWARD_READS, .aliases = "weight1") \
    ROW(BETA1, beta1, PER_PARAMETER, FORWARD_READS, .aliases = "bias1") \
    ROW(Y1, y1, LIKE_X, FORWARD_WRITES, .step = 4) \
    ROW(DY1, dy1, LIKE_X, BACKWARD_READS, .gradient_of = Y1) \
    ROW(DX1, dx1, LIKE_X, BACKWARD_WRITES, .gradient_of = X1, .step = 6) \
    ROW(DGAMMA1, dgamma1, PER_PARAMETER, BACKWARD_WRITES, .gradient_of = GAMMA1, .step = 7) \
    ROW(DBETA1, dbeta1, PER_PARAMETER, BACKWARD_WRITES, .gradient_of = BETA1, .step = 7)

#define AS_ID(id, ...) id,
typedef enum {
    TENSOR_TABLE(AS_ID)
    TENSOR_COUNT,
    NO_TENSOR = TENSOR_COUNT,
    SCRATCH /* no tensor either, but it is guarded and poisoned like one */
} TensorId;
/* clang-format on */

typedef struct {
    size_t field; /* its offset in nc_call */
    Extent extent;
    Use use;
    const char *aliases;  /* other names that people give it; a gradient follows its tensor's */
    TensorId gradient_of; /* of one that only the backward has */
    TensorId lies_over;   /* of an output that an option can put in place */
    int step;             /* of an output: kernels compute those of lower steps first */
    Broadcast broadcast;  /* of an operand, unless the case names another */
} TensorInfo;

extern const TensorInfo TENSORS[TENSOR_COUNT];
extern const char *const TENSOR_NAMES[TENSOR_COUNT];

typedef uint64_t TensorSet;
_Static_assert(SCRATCH < 64, "a TensorSet has a bit for each tensor, and one for scratch");
#define TENSOR(tensor) ((TensorSet)1 << (tensor))
#define ALL_TENSORS (TENSOR(TENSOR_COUNT) - 1)

/* The sets of the tensors that have each extent and each use. */
#define ROW_IF(condition, id) +((TensorSet)(condition) << (id)) /* NOLINT(bugprone-macro-*) */
#define IF_LIKE_X(id, name, extent, ...) ROW_IF((extent) == LIKE_X, id)
#define IF_PARAMETER(id, name, extent, ...) ROW_IF((extent) == PER_PARAMETER, id)
#define IF_PER_GROUP(id, name, extent, ...) ROW_IF((extent) == PER_GROUP, id)
#define IF_BROADCAST(id, name, extent, ...) ROW_IF((extent) == BROADCAST, id)
#define IF_OUTPUT(id, name, extent, use, ...) ROW_IF((use) == FORWARD_WRITES, id)
#define IF_UPDATED(id, name, extent, use, ...) ROW_IF((use) == FORWARD_UPDATES, id)
#define IF_INCOMING(id, name, extent, use, ...) ROW_IF((use) == BACKWARD_READS, id)
#define IF_GRADIENT(id, name, extent, use, ...) ROW_IF((use) == BACKWARD_WRITES, id)
#define X_SHAPED_TENSORS (0 TENSOR_TABLE(IF_LIKE_X))
#define PARAMETER_TENSORS (0 TENSOR_TABLE(IF_PARAMETER))
#define SAVED_STATISTICS (0 TENSOR_TABLE(IF_PER_GROUP))
#define FORWARD_OUTPUTS (0 TENSOR_TABLE(IF_OUTPUT))
#define BROADCAST_TENSORS (0 TENSOR_TABLE(IF_BROADCAST))
#define UPDATED_TENSORS (0 TENSOR_TABLE(IF_UPDATED))
#define INCOMING_GRADIENTS (0 TENSOR_TABLE(IF_INCOMING))
#define GRADIENTS (0 TENSOR_TABLE(IF_GRADIENT))
#define PARAMETER_GRADIENTS (PARAMETER_TENSORS & GRADIENTS)
#define SUMMED_GRADIENTS (GRADIENTS & ~X_SHAPED_TENSORS)
#define ALL_OUTPUTS (FORWARD_OUTPUTS | UPDATED_TENSORS | GRADIENTS)

#define RUNNING_STATISTICS (TENSOR(RUNNING_MEAN) | TENSOR(RUNNING_VAR))
#define MASKS (TENSOR(MASK) | TENSOR(MASK1))
#define FUSED_TENSORS (ALL_TENSORS & ~(TENSOR(GATE) - 1))

/* Outputs that the kernel has some choice in. Each is judged, and then used as it is. */
#define CHOSEN_OUTPUTS (MASKS | TENSOR(Y_SCALE))

/* These may each be channels-last or not. The others of x's shape follow x. */
#define OWN_LAYOUT_TENSORS (TENSOR(X) | TENSOR(Y) | TENSOR(DY) | TENSOR(DX))

/* Stored hashes and the planner's draws rest on there having been only these. */
enum { FIRST_EDITION_TENSOR_COUNT = DBETA + 1 };
#define FIRST_EDITION_TENSORS (TENSOR(FIRST_EDITION_TENSOR_COUNT) - 1)

/* NO_TENSOR if the set is empty. */
static inline TensorId first_tensor(TensorSet tensors) {
    return (TensorId)__builtin_ctzll(tensors | TENSOR(NO_TENSOR));
}

#define FOR_EACH_TENSOR(tensor, tensors)                                                           \
    for (TensorId tensor = first_tensor(tensors); (tensor) < TENSOR_COUNT;                         \
         (tensor) = first_tensor((tensors) & (~(TensorSet)1 << (tensor))))

/* Each is NO_TENSOR if there is none. */
TensorId gradient_tensor(TensorId tensor);
TensorId first_computed(TensorSet outputs);

/* The operand whose Broadcast decides the shape of a tensor that has that extent. */
TensorId broadcast_source(TensorId tensor);

LongText tensors_text(TensorSet tensors, const char *separator);
