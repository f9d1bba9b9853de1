/* A stand-in for libcuda.so.1. Its GPU memory is the host's, and its streams run at once. It runs
 * no image: it has the harness's own kernels built for the host. A subject that says NC_CUDA and
 * computes on the host can then be checked as if on a GPU.
 *
 * Variables whose names start with STAND_IN_ choose the GPU that it plays. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device/cuda_driver.h"
#include "tests/driver/kernels.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): the driver's signatures
#pragma GCC visibility push(default)
#define DECLARE(name, ...) int name(__VA_ARGS__);
DRIVER_FUNCTIONS(DECLARE)

enum { NO_BINARY_FOR_GPU = 209, ECC_UNCORRECTABLE = 214, ILLEGAL_INSTRUCTION = 715 };
enum { NOT_FOUND = 500, NOT_SUPPORTED = 801, DRIVER_MISMATCH = 803 };
enum { GRANULE = 2 << 20 };

static long setting(const char *name, long usual) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : usual;
}

static size_t memory(void) {
    return (size_t)setting("STAND_IN_MEGABYTES", 16 << 10) << 20;
}

/* Whether this process is, or now becomes, the one that holds the lock which a variable names. */
static bool holds_lock(const char *variable) {
    static bool is_held;
    const char *path = getenv(variable);
    if (!path || is_held)
        return true;
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    is_held = flock(file, LOCK_EX | LOCK_NB) == 0;
    if (!is_held) {
        close(file);
        stand_in_log("refused", 1);
    }
    return is_held;
}

#define SUCCEEDS(name, ...)                                                                        \
    int name(__VA_ARGS__) {                                                                        \
        return 0;                                                                                  \
    }

SUCCEEDS(cuDeviceGet, int *device, int ordinal)
SUCCEEDS(cuCtxSetCurrent, void *context)
SUCCEEDS(cuStreamCreate, void **stream, unsigned flags)
SUCCEEDS(cuStreamSynchronize, void *stream)
SUCCEEDS(cuLaunchHostFunc, void *stream, void (*function)(void *), void *data)
SUCCEEDS(cuEventCreate, void **event, unsigned flags)
SUCCEEDS(cuEventRecord, void *event, void *stream)
SUCCEEDS(cuEventElapsedTime, float *milliseconds, void *start, void *end)
SUCCEEDS(cuEventDestroy_v2, void *event)
SUCCEEDS(cuMemRelease, uint64_t memory)
SUCCEEDS(cuMemMap, char *at, size_t size, size_t offset, uint64_t memory, uint64_t flags)
SUCCEEDS(cuMemUnmap, char *at, size_t size)

int cuInit(unsigned flags) {
    return setting("STAND_IN_GPUS", 1) ? (int)setting("STAND_IN_INIT_ERROR", 0) : CU_NO_DEVICE;
}

int cuCtxSynchronize(void) {
    return (int)setting("STAND_IN_FAULT", 0);
}

int cuDeviceGetCount(int *count) {
    *count = (int)setting("STAND_IN_GPUS", 1);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    int architecture = (int)setting("STAND_IN_ARCHITECTURE", 90);
    *value = 0;
    if (attribute == CU_MAJOR || attribute == CU_MINOR)
        *value = attribute == CU_MAJOR ? architecture / 10 : architecture % 10;
    else if (attribute == CU_HAS_VIRTUAL_MEMORY)
        *value = !getenv("STAND_IN_VIRTUAL_GPU");
    else if (attribute == CU_COMPUTE_MODE && getenv("STAND_IN_EXCLUSIVE_LOCK"))
        *value = CU_EXCLUSIVE_PROCESS;
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    return holds_lock("STAND_IN_EXCLUSIVE_LOCK") ? 0 : CU_DEVICE_UNAVAILABLE;
}

/* With that lock, there is memory for only one process's tensors. */
int cuMemCreate(uint64_t *handle, size_t size, const CuAllocation *kind, uint64_t flags) {
    if (getenv("STAND_IN_VIRTUAL_GPU"))
        return NOT_SUPPORTED;
    return size <= memory() && holds_lock("STAND_IN_MEMORY_LOCK") ? 0 : CU_OUT_OF_MEMORY;
}

int cuMemAlloc_v2(char **at, size_t size) {
    enum { ALIGNMENT = 256 };
    return posix_memalign((void **)at, ALIGNMENT, size) ? CU_OUT_OF_MEMORY : 0;
}

int cuMemFree_v2(char *at) {
    free(at);
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
    *bytes = memory();
    return 0;
}

int cuGetErrorName(int code, const char **name) {
    static const char *const NAMES[DRIVER_MISMATCH + 1] = {
        [CU_OUT_OF_MEMORY] = "CUDA_ERROR_OUT_OF_MEMORY",
        [CU_DEVICE_UNAVAILABLE] = "CUDA_ERROR_DEVICE_UNAVAILABLE",
        [CU_NO_DEVICE] = "CUDA_ERROR_NO_DEVICE",
        [ECC_UNCORRECTABLE] = "CUDA_ERROR_ECC_UNCORRECTABLE",
        [ILLEGAL_INSTRUCTION] = "CUDA_ERROR_ILLEGAL_INSTRUCTION",
        [DRIVER_MISMATCH] = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"};
    *name = code < COUNT_OF(NAMES) ? NAMES[code] : NULL;
    return 0;
}

int cuDriverGetVersion(int *version) {
    *version = (int)setting("STAND_IN_VERSION", 13000);
    return 0;
}

int cuDeviceGetName(char *name, int size, int device) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    snprintf(name, (size_t)size, "stand-in %s", visible ? visible : "0");
    return 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
    *free_bytes = *total = memory();
    return 0;
}

int cuMemGetAllocationGranularity(size_t *granule, const CuAllocation *kind, int option) {
    *granule = GRANULE;
    return 0;
}

int cuMemAddressReserve(char **at, size_t size, size_t alignment, char *wanted, uint64_t flags) {
    *at = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return *at == MAP_FAILED ? CU_OUT_OF_MEMORY : 0;
}

int cuMemAddressFree(char *at, size_t size) {
    return munmap(at, size);
}

int cuMemSetAccess(char *at, size_t size, const CuAccess *access, size_t count) {
    madvise(at, size, MADV_HUGEPAGE);
    return mprotect(at, size, PROT_READ | PROT_WRITE) ? CU_OUT_OF_MEMORY : 0;
}

int cuMemAllocHost_v2(void **at, size_t size) {
    *at = malloc(size);
    return *at ? 0 : CU_OUT_OF_MEMORY;
}

int cuMemFreeHost(void *at) {
    free(at);
    return 0;
}

int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    memcpy(to, from, bytes);
    return 0;
}

int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    return cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    stand_in_log("download", bytes);
    return cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

int cuMemsetD8Async(void *to, uint8_t value, size_t count, void *stream) {
    memset(to, value, count);
    return 0;
}

int cuMemsetD16Async(void *to, uint16_t value, size_t count, void *stream) {
    for (size_t i = 0; i < count; i++)
        ((uint16_t *)to)[i] = value;
    return 0;
}

int cuModuleLoadData(void **module, const void *image) {
    *module = (void *)image;
    return getenv("STAND_IN_LOADS_NO_IMAGE") ? NO_BINARY_FOR_GPU : 0;
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
    *function = (void *)stand_in_kernel(name);
    return *function ? 0 : NOT_FOUND;
}

int cuLaunchKernel(void *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                   void *stream, void **arguments, void **extra) {
    const StandInKernel *kernel = function;
    kernel->run(arguments, (int64_t)blocks * threads);
    return 0;
}
// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
