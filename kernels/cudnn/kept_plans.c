#include "cudnn/kept_plans.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "cudnn/plan_files.h"

/* Raise it when plan.c would build another plan from the same Operation. */
enum { RECIPE_VERSION = 1 };

/* cuDNN promises nothing of a plan under another version or on another kind of GPU. Its compiler is
 * linked into it, so the two versions cover that too. */
typedef struct {
    int recipe, driver;
    size_t cudnn, cudnn_cuda;
    char card[256];
    int major, minor, processors; /* a share of a GPU can have the name of the whole */
    Operation operation;
} Identity;

static bool identify(const Operation *operation, Identity *identity) {
    memset(identity, 0, sizeof *identity);
    int device = 0;
    struct cudaDeviceProp gpu;
    if (cudaGetDevice(&device) || cudaGetDeviceProperties(&gpu, device) ||
        cudaDriverGetVersion(&identity->driver))
        return false;
    identity->recipe = RECIPE_VERSION;
    identity->cudnn = cudnnGetVersion();
    identity->cudnn_cuda = cudnnGetCudartVersion();
    strncpy(identity->card, gpu.name, sizeof identity->card);
    identity->major = gpu.major;
    identity->minor = gpu.minor;
    identity->processors = gpu.multiProcessorCount;
    memcpy(&identity->operation, operation, sizeof *operation);
    return true;
}

Plan plan_kept_or_built(cudnnHandle_t handle, const Operation *operation) {
    PlanFiles files;
    Identity identity;
    if (!plan_files_find(&files) || !identify(operation, &identity))
        return plan_build(handle, operation, NULL);
    const PlanKey key = {&identity, sizeof identity};

    char *text = plan_files_read(&files, key);
    Plan plan = text ? plan_from_text(handle, text) : (Plan){0};
    free(text);
    if (plan.descriptor)
        return plan;

    plan = plan_build(handle, operation, NULL);
    text = plan.descriptor ? plan_as_text(&plan) : NULL;
    if (text)
        plan_files_write(&files, key, text);
    free(text);
    return plan;
}
