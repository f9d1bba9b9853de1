#include "worker/machine_trouble.h"

#include <string.h>

#define OLD_DRIVER "the driver is older than the toolkit; update it, or build with an older nvcc"
#define OTHER_GPU                                                                                  \
    "it was built for another GPU; build it again here, with an nvcc that knows this one"
#define BROKEN_CUDNN                                                                               \
    "cuDNN's parts are missing or of mixed versions; install it again, and check LD_LIBRARY_PATH"
#define FAULTY_GPU                                                                                 \
    "the GPU has a hardware fault; see nvidia-smi -q, or choose another with --device"

/* The runtime's name is what C code passes on, and the text is what frameworks do. The driver's
 * name comes from normcheck's own wait for the GPU. */
static const struct {
    const char *signs[3], *meaning;
} TROUBLES[] = {
    {{"cudaErrorInsufficientDriver", "driver version is insufficient"}, OLD_DRIVER},
    {{"cudaErrorCallRequiresNewerDriver", "not supported in the installed CUDA driver"},
     OLD_DRIVER},
    {{"cudaErrorUnsupportedPtxVersion", "compiled with an unsupported toolchain"}, OLD_DRIVER},
    {{"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA"},
     OLD_DRIVER},
    {{"cudaErrorNoKernelImageForDevice", "no kernel image is available"}, OTHER_GPU},
    {{"CUDA_ERROR_NO_BINARY_FOR_GPU"}, OTHER_GPU},
    {{"cudaErrorJitCompilerNotFound", "PTX JIT compiler library not found"},
     "the driver's PTX compiler is missing; install the whole driver, or build for this GPU"},
    {{"cudaErrorJitCompilationDisabled", "PTX JIT compilation was disabled"},
     "the driver may not compile PTX; unset CUDA_DISABLE_PTX_JIT, or build for this GPU"},
    {{"cudaErrorECCUncorrectable", "uncorrectable ECC error", "CUDA_ERROR_ECC_UNCORRECTABLE"},
     FAULTY_GPU},
    {{"cudaErrorNvlinkUncorrectable", "uncorrectable NVLink", "CUDA_ERROR_NVLINK_UNCORRECTABLE"},
     FAULTY_GPU},
    {{"cudaErrorMpsClientTerminated", "MPS client has been terminated",
      "CUDA_ERROR_MPS_CLIENT_TERMINATED"},
     "the MPS server has dropped this process; run again, or without MPS"},
    {{"CUDNN_STATUS_SUBLIBRARY_", "CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE"},
     BROKEN_CUDNN},
    {{"CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING"},
     "cuDNN cannot find a library that it needs, such as NVRTC; add it to LD_LIBRARY_PATH"},
    {{"CUDAPluggableAllocator does not yet support"},
     "this PyTorch cannot do that under normcheck's allocator; declare the subject with "
     "guard=False"},
};

static Text versions_of(const Machine *machine, int toolkit) {
    enum { PER_MAJOR = 1000, PER_MINOR = 10 };
    Text versions = {""};
    if (toolkit)
        APPEND(versions.text, "toolkit %d.%d, ", toolkit / PER_MAJOR,
               toolkit % PER_MAJOR / PER_MINOR);
    APPEND(versions.text, "driver %s, sm_%d", machine->driver, machine->architecture);
    return versions;
}

bool is_machine_trouble(const char *said, const Machine *machine, int toolkit, Error *error) {
    for (int i = 0; said && i < COUNT_OF(TROUBLES); i++)
        for (int j = 0; j < COUNT_OF(TROUBLES[i].signs) && TROUBLES[i].signs[j]; j++)
            if (strstr(said, TROUBLES[i].signs[j])) {
                error_set(error, "%s (%s): %s", TROUBLES[i].meaning,
                          versions_of(machine, toolkit).text, said);
                return true;
            }
    return false;
}
