#include "cudnn/plan.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CONFIGS = 8 };

/* Descriptors that are destroyed together, and the first error in making them. */
typedef struct {
    cudnnBackendDescriptor_t made[MOST_OPERANDS + 2 * (MOST_CONFIGS + 1) + 2];
    int count;
    cudnnStatus_t status;
    cudnnBackendDescriptor_t *kernel_cache;
} Builder;

static cudnnBackendDescriptor_t make(Builder *b, cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t descriptor = NULL;
    if (!b->status)
        b->status = cudnnBackendCreateDescriptor(type, &descriptor);
    if (descriptor)
        b->made[b->count++] = descriptor;
    return descriptor;
}

static void set(Builder *b, cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                cudnnBackendAttributeType_t type, int64_t count, const void *values) {
    if (!b->status)
        b->status = cudnnBackendSetAttribute(descriptor, name, type, count, values);
}

static void attach(Builder *b, cudnnBackendDescriptor_t descriptor,
                   cudnnBackendAttributeName_t name, cudnnBackendDescriptor_t part) {
    set(b, descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &part);
}

static cudnnBackendDescriptor_t finalize(Builder *b, cudnnBackendDescriptor_t descriptor) {
    if (!b->status)
        b->status = cudnnBackendFinalize(descriptor);
    return descriptor;
}

static void destroy_all(Builder *b) {
    while (b->count > 0)
        cudnnBackendDestroyDescriptor(b->made[--b->count]);
}

static cudnnBackendDescriptor_t make_tensor(Builder *b, const Operand *operand, int64_t id) {
    const int64_t alignment = 16;
    cudnnBackendDescriptor_t t = make(b, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    set(b, t, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &operand->type);
    set(b, t, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, operand->rank, operand->shape);
    set(b, t, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, operand->rank, operand->strides);
    set(b, t, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &id);
    set(b, t, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &alignment);
    if (operand->by_value)
        set(b, t, CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, 1, &operand->by_value);
    return finalize(b, t);
}

/* The cache is made for the first graph, and outlasts it. */
static cudnnBackendDescriptor_t finalize_for_cache(Builder *b, cudnnBackendDescriptor_t graph) {
#if HAS_KERNEL_CACHE
    const bool is_dynamic = true;
    set(b, graph, CUDNN_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED, CUDNN_TYPE_BOOLEAN, 1,
        &is_dynamic);
    finalize(b, graph);
    if (*b->kernel_cache || b->status)
        return graph;
    b->status =
        cudnnBackendCreateDescriptor(CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR, b->kernel_cache);
    attach(b, *b->kernel_cache, CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH, graph);
    finalize(b, *b->kernel_cache);
#else
    b->status = CUDNN_STATUS_NOT_SUPPORTED;
#endif
    return graph;
}

static cudnnBackendDescriptor_t make_graph(Builder *b, cudnnHandle_t handle, const Operation *o) {
    cudnnBackendDescriptor_t norm =
        make(b, o->backward ? CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR
                            : CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR);
    cudnnBackendNormFwdPhase_t phase =
        o->training ? CUDNN_NORM_FWD_TRAINING : CUDNN_NORM_FWD_INFERENCE;
    set(b, norm,
        o->backward ? CUDNN_ATTR_OPERATION_NORM_BWD_MODE : CUDNN_ATTR_OPERATION_NORM_FWD_MODE,
        CUDNN_TYPE_NORM_MODE, 1, &o->mode);
    if (!o->backward)
        set(b, norm, CUDNN_ATTR_OPERATION_NORM_FWD_PHASE, CUDNN_TYPE_NORM_FWD_PHASE, 1, &phase);
    for (int i = 0; i < o->count; i++)
        attach(b, norm, o->operands[i].attribute, make_tensor(b, &o->operands[i], i + 1));
    finalize(b, norm);
    cudnnBackendDescriptor_t graph = make(b, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    attach(b, graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, norm);
    set(b, graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle);
    return b->kernel_cache ? finalize_for_cache(b, graph) : finalize(b, graph);
}

static cudnnBackendDescriptor_t start_plan(Builder *b, cudnnHandle_t handle) {
    cudnnBackendDescriptor_t descriptor = make(b, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    set(b, descriptor, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle);
    return descriptor;
}

/* Finalizing compiles the kernel, or loads it. */
static Plan finish_plan(Builder *b, cudnnBackendDescriptor_t descriptor) {
    finalize(b, descriptor);
    int64_t found = 0;
    int64_t workspace = 0;
    if (!b->status)
        b->status = cudnnBackendGetAttribute(descriptor, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                             CUDNN_TYPE_INT64, 1, &found, &workspace);
    if (!b->status)
        return (Plan){.descriptor = descriptor, .workspace = workspace};
    destroy_all(b);
    return (Plan){.status = b->status};
}

static Plan try_config(cudnnHandle_t handle, cudnnBackendDescriptor_t config,
                       cudnnBackendDescriptor_t *kernel_cache) {
    Builder b = {.kernel_cache = kernel_cache};
    cudnnBackendDescriptor_t descriptor = start_plan(&b, handle);
    attach(&b, descriptor, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
#if HAS_KERNEL_CACHE
    if (kernel_cache)
        attach(&b, descriptor, CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE, *kernel_cache);
#endif
    return finish_plan(&b, descriptor);
}

static bool is_of_installation(cudnnStatus_t status) {
    return status == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH ||
           status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED ||
           status == CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING ||
           status == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE;
}

static void try_heuristics(Builder *b, cudnnHandle_t handle, cudnnBackendDescriptor_t graph,
                           cudnnBackendHeurMode_t mode, Plan *plan) {
    cudnnBackendDescriptor_t configs[MOST_CONFIGS];
    cudnnBackendDescriptor_t heuristics = make(b, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    attach(b, heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    set(b, heuristics, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode);
    finalize(b, heuristics);
    for (int i = 0; i < MOST_CONFIGS; i++)
        configs[i] = make(b, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    int64_t found = 0;
    if (!b->status)
        b->status =
            cudnnBackendGetAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                     CUDNN_TYPE_BACKEND_DESCRIPTOR, MOST_CONFIGS, &found, configs);
    if (b->status)
        found = 0;
    if (is_of_installation(b->status))
        plan->status = b->status;
    b->status = CUDNN_STATUS_SUCCESS; /* having no engine shows as either an error or no results */
    for (int i = 0; i < found && i < MOST_CONFIGS && !plan->descriptor; i++)
        *plan = try_config(handle, configs[i], b->kernel_cache);
}

Plan plan_build(cudnnHandle_t handle, const Operation *operation,
                cudnnBackendDescriptor_t *kernel_cache) {
    Builder b = {.kernel_cache = kernel_cache};
    cudnnBackendDescriptor_t graph = make_graph(&b, handle, operation);
    Plan plan = {.status = b.status};
    if (!b.status)
        try_heuristics(&b, handle, graph, CUDNN_HEUR_MODE_A, &plan);
    if (!b.status && !plan.descriptor) /* some instance norm shapes appear only here */
        try_heuristics(&b, handle, graph, CUDNN_HEUR_MODE_FALLBACK, &plan);
    destroy_all(&b);
    return plan;
}

char *plan_as_text(const Plan *plan) {
    const cudnnBackendAttributeName_t json = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
    int64_t size = 0;
    if (cudnnBackendGetAttribute(plan->descriptor, json, CUDNN_TYPE_CHAR, 0, &size, NULL))
        return NULL;
    char *text = calloc((size_t)size + 1, 1);
    if (text &&
        !cudnnBackendGetAttribute(plan->descriptor, json, CUDNN_TYPE_CHAR, size, &size, text))
        return text;
    free(text);
    return NULL;
}

Plan plan_from_text(cudnnHandle_t handle, const char *text) {
    Builder b = {0};
    cudnnBackendDescriptor_t descriptor = start_plan(&b, handle);
    set(&b, descriptor, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
        (int64_t)strlen(text) + 1, text);
    return finish_plan(&b, descriptor);
}

void plan_free(Plan *plan) {
    if (plan->descriptor)
        cudnnBackendDestroyDescriptor(plan->descriptor);
    *plan = (Plan){0};
}

cudnnStatus_t plan_execute(cudnnHandle_t handle, const Plan *plan, int count, void **data,
                           void *workspace) {
    int64_t ids[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++)
        ids[i] = i + 1;
    Builder b = {0};
    cudnnBackendDescriptor_t pack = make(&b, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    set(&b, pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids);
    set(&b, pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, data);
    set(&b, pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace);
    finalize(&b, pack);
    cudnnStatus_t status =
        b.status ? b.status : cudnnBackendExecute(handle, plan->descriptor, pack);
    destroy_all(&b);
    return status;
}
