/* Builds and runs one cuDNN normalization through the backend API. */
#ifndef KERNELS_CUDNN_PLAN_H
#define KERNELS_CUDNN_PLAN_H

#include <cudnn.h>
#include <stdbool.h>
#include <stdint.h>

#define HAS_KERNEL_CACHE (CUDNN_VERSION >= 90500)

enum { MOST_OPERANDS = 12, MOST_RANK = 5 };

typedef struct {
    cudnnBackendAttributeName_t attribute;
    cudnnDataType_t type;
    bool by_value;
    int64_t rank, shape[MOST_RANK], strides[MOST_RANK];
} Operand;

/* All that a plan depends on. It is compared bytewise, so it must start out as zeros. */
typedef struct {
    cudnnBackendNormMode_t mode;
    bool backward, training;
    int count;
    Operand operands[MOST_OPERANDS];
} Operation;

typedef struct {
    cudnnBackendDescriptor_t descriptor; /* NULL if cuDNN gave no plan, */
    cudnnStatus_t status;                /* with this status; success means that it has no engine */
    int64_t workspace;
} Plan;

/* With a `kernel_cache`, which starts out null, the shapes are dynamic. A hit in it then gives
 * wrong gradients for scale and bias. */
Plan plan_build(cudnnHandle_t handle, const Operation *operation,
                cudnnBackendDescriptor_t *kernel_cache);
void plan_free(Plan *plan);

/* As JSON, with the compiled kernel in it. The caller frees it. Some engines give NULL. */
char *plan_as_text(const Plan *plan);
Plan plan_from_text(cudnnHandle_t handle, const char *text);

/* `data` has one pointer for each operand: a host pointer if it is by value. */
cudnnStatus_t plan_execute(cudnnHandle_t handle, const Plan *plan, int count, void **data,
                           void *workspace);

#endif
