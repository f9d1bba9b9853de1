/* A stand-in for libcuda.so.1. Its GPU memory is the host's, and its streams run at once. It runs
 * no image: it has the harness's own kernels built for the host. A subject that says NC_CUDA and
 * computes on the host can then be checked as if on a GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "device/cuda_driver.h"
#include "tests/driver/kernels.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): the driver's signatures
#pragma GCC visibility push(default)
#define DECLARE(name, ...) int name(__VA_ARGS__);
DRIVER_FUNCTIONS(DECLARE)

enum { OUT_OF_MEMORY = 2, NO_BINARY_FOR_GPU = 209, NOT_FOUND = 500 };
enum { GRANULE = 2 << 20 };
#define MEMORY ((size_t)16 << 30)

#define SUCCEEDS(name, ...)                                                                        \
    int name(__VA_ARGS__) {                                                                        \
        return 0;                                                                                  \
    }

SUCCEEDS(cuInit, unsigned flags)
SUCCEEDS(cuDeviceGet, int *device, int ordinal)
SUCCEEDS(cuDevicePrimaryCtxRetain, void **context, int device)
SUCCEEDS(cuCtxSetCurrent, void *context)
SUCCEEDS(cuCtxSynchronize, void)
SUCCEEDS(cuStreamCreate, void **stream, unsigned flags)
SUCCEEDS(cuStreamSynchronize, void *stream)
SUCCEEDS(cuLaunchHostFunc, void *stream, void (*function)(void *), void *data)
SUCCEEDS(cuEventCreate, void **event, unsigned flags)
SUCCEEDS(cuEventRecord, void *event, void *stream)
SUCCEEDS(cuEventElapsedTime, float *milliseconds, void *start, void *end)
SUCCEEDS(cuEventDestroy_v2, void *event)
SUCCEEDS(cuMemCreate, uint64_t *memory, size_t size, const CuAllocation *kind, uint64_t flags)
SUCCEEDS(cuMemRelease, uint64_t memory)
SUCCEEDS(cuMemMap, char *at, size_t size, size_t offset, uint64_t memory, uint64_t flags)
SUCCEEDS(cuMemUnmap, char *at, size_t size)

int cuGetErrorName(int code, const char **name) {
    *name = code == OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : NULL;
    return 0;
}

int cuDriverGetVersion(int *version) {
    *version = 13000;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, (size_t)size, "stand-in");
    return 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
    *free_bytes = *total = MEMORY;
    return 0;
}

int cuMemGetAllocationGranularity(size_t *granule, const CuAllocation *kind, int option) {
    *granule = GRANULE;
    return 0;
}

int cuMemAddressReserve(char **at, size_t size, size_t alignment, char *wanted, uint64_t flags) {
    *at = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return *at == MAP_FAILED ? OUT_OF_MEMORY : 0;
}

int cuMemAddressFree(char *at, size_t size) {
    return munmap(at, size);
}

int cuMemSetAccess(char *at, size_t size, const CuAccess *access, size_t count) {
    madvise(at, size, MADV_HUGEPAGE);
    return mprotect(at, size, PROT_READ | PROT_WRITE) ? OUT_OF_MEMORY : 0;
}

int cuMemAllocHost_v2(void **at, size_t size) {
    *at = malloc(size);
    return *at ? 0 : OUT_OF_MEMORY;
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
