#include "device/gpu_survey.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/cuda_driver.h"

/* A sound driver answers within seconds, even on a machine with many GPUs. */
enum { LONGEST_WAIT_SECONDS = 60 };

static void ask_driver(GpuSurvey *survey) {
    Driver cu;
    if (!driver_load(&cu, &survey->why_none))
        return;
    survey->driver = driver_version(&cu);
    int count = 0;
    int code = cu.cuInit(0);
    code = code ? code : cu.cuDeviceGetCount(&count);
    if (code || !count)
        driver_explain(&cu, code ? code : CU_NO_DEVICE, &survey->why_none);
    for (int ordinal = 0; !code && ordinal < MIN(count, MOST_SURVEYED); ordinal++) {
        SurveyedGpu *gpu = &survey->gpus[ordinal];
        int handle = 0;
        size_t bytes = 0;
        cu.cuDeviceGet(&handle, ordinal);
        cu.cuDeviceGetName(gpu->name, sizeof gpu->name, handle);
        cu.cuDeviceTotalMem_v2(&bytes, handle);
        gpu->bytes = (double)bytes;
        gpu->architecture = driver_architecture(&cu, handle);
        gpu->is_exclusive = driver_attribute(&cu, CU_COMPUTE_MODE, handle) == CU_EXCLUSIVE_PROCESS;
        gpu->has_guards = driver_attribute(&cu, CU_HAS_VIRTUAL_MEMORY, handle);
    }
    survey->count = code ? 0 : count;
}

GpuSurvey survey_gpus(void) {
    GpuSurvey survey = {
        .why_none = {"the CUDA driver did not answer; see whether nvidia-smi works"}};
    GpuSurvey *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return survey;
    *shared = survey;
    pid_t child = fork();
    if (child == 0) {
        alarm(LONGEST_WAIT_SECONDS);
        ask_driver(shared);
        _exit(0);
    }
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    survey = *shared;
    munmap(shared, sizeof *shared);
    return survey;
}

int gpu_architecture(void) {
    static int known = -1;
    if (known < 0)
        known = survey_gpus().gpus[0].architecture;
    return known;
}
