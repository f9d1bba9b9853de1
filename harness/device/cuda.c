#include "device/cuda.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/machine.h"
#include "checks/compare.h"
#include "device/cuda_driver.h"

/* A subject may wait for its own stream, so a hold must end by itself. */
static const double LONGEST_HOLD = 0.05;

typedef struct {
    const char *image;
    void *loaded; /* NULL if it could not be */
} Module;

/* The comparison's and the filter's. */
enum { MOST_MODULES = 2 };

typedef struct {
    Device device; /* first, so that one pointer serves for both */
    Driver driver;
    void *context;
    CuAllocation allocation;
    size_t granule;
    int error; /* the first since the last finish */
    atomic_bool held;
    Module modules[MOST_MODULES];
    Region flag;
} Cuda;

static void note(Cuda *cuda, int code) {
    if (!cuda->error)
        cuda->error = code;
}

static bool map(Device *device, Region *region, size_t bytes) {
    Cuda *cuda = (Cuda *)device;
    const Driver *cu = &cuda->driver;
    size_t size = (bytes / cuda->granule + 1) * cuda->granule;
    CuAccess access = {cuda->allocation.location, CU_READ_WRITE};
    char *all = NULL;
    uint64_t memory = 0;
    cu->cuCtxSetCurrent(cuda->context); /* scratch may be asked for from any thread */
    if (cu->cuMemAddressReserve(&all, size + 2 * GUARD_BYTES, 0, NULL, 0))
        return false;
    bool mapped = false;
    if (!cu->cuMemCreate(&memory, size, &cuda->allocation, 0)) {
        mapped = !cu->cuMemMap(all + GUARD_BYTES, size, 0, memory, 0);
        cu->cuMemRelease(memory); /* the mapping keeps it alive */
    }
    if (mapped && !cu->cuMemSetAccess(all + GUARD_BYTES, size, &access, 1)) {
        *region = (Region){all + GUARD_BYTES, size};
        return true;
    }
    if (mapped)
        cu->cuMemUnmap(all + GUARD_BYTES, size);
    cu->cuMemAddressFree(all, size + 2 * GUARD_BYTES);
    return false;
}

static void unmap(Device *device, Region *region) {
    const Driver *cu = &((Cuda *)device)->driver;
    if (region->data) {
        cu->cuMemUnmap(region->data, region->size);
        cu->cuMemAddressFree(region->data - GUARD_BYTES, region->size + 2 * GUARD_BYTES);
    }
    *region = (Region){0};
}

/* For a GPU with no virtual memory management, as some virtual ones are. */
static bool map_unguarded(Device *device, Region *region, size_t bytes) {
    enum { ALIGNMENT = 256 }; /* that the driver gives, and that a region's end must have too */
    Cuda *cuda = (Cuda *)device;
    Region taken = {.size = (bytes / ALIGNMENT + 1) * ALIGNMENT};
    cuda->driver.cuCtxSetCurrent(cuda->context);
    if (cuda->driver.cuMemAlloc_v2(&taken.data, taken.size))
        return false;
    *region = taken;
    return true;
}

static void unmap_unguarded(Device *device, Region *region) {
    if (region->data)
        ((Cuda *)device)->driver.cuMemFree_v2(region->data);
    *region = (Region){0};
}

static void *staging_take(Device *device, size_t bytes) {
    void *staging = NULL;
    return ((Cuda *)device)->driver.cuMemAllocHost_v2(&staging, bytes) ? NULL : staging;
}

static void staging_free(Device *device, void *staging) {
    if (staging)
        ((Cuda *)device)->driver.cuMemFreeHost(staging);
}

static void upload(Device *device, void *to, const void *staging, size_t bytes) {
    Cuda *cuda = (Cuda *)device;
    if (bytes)
        note(cuda, cuda->driver.cuMemcpyHtoDAsync_v2(to, staging, bytes, device->stream));
}

static const char *download(Device *device, char *staging, const char *from, size_t bytes) {
    Cuda *cuda = (Cuda *)device;
    if (bytes)
        note(cuda, cuda->driver.cuMemcpyDtoHAsync_v2(staging, from, bytes, device->stream));
    return staging;
}

static void copy(Device *device, void *to, const void *from, size_t bytes) {
    Cuda *cuda = (Cuda *)device;
    note(cuda, cuda->driver.cuMemcpyDtoDAsync_v2(to, from, bytes, device->stream));
}

static void fill(Device *device, void *to, uint16_t pattern, size_t bytes) {
    Cuda *cuda = (Cuda *)device;
    if (!bytes)
        return;
    if (pattern >> 8 == (pattern & 0xff))
        note(cuda, cuda->driver.cuMemsetD8Async(to, (uint8_t)pattern, bytes, device->stream));
    else
        note(cuda, cuda->driver.cuMemsetD16Async(to, pattern, bytes / 2, device->stream));
}

static void settle(Device *device) {
    Cuda *cuda = (Cuda *)device;
    note(cuda, cuda->driver.cuStreamSynchronize(device->stream));
}

static const char *finish(Device *device) {
    Cuda *cuda = (Cuda *)device;
    note(cuda, cuda->driver.cuCtxSetCurrent(cuda->context));
    note(cuda, cuda->driver.cuCtxSynchronize());
    int code = cuda->error;
    cuda->error = 0;
    return code ? driver_error_name(&cuda->driver, code) : NULL;
}

static void *module_of(Cuda *cuda, const char *image) {
    for (Module *module = cuda->modules; module < cuda->modules + MOST_MODULES; module++) {
        if (!module->image) {
            module->image = image;
            if (cuda->driver.cuModuleLoadData(&module->loaded, image))
                module->loaded = NULL;
        }
        if (module->image == image)
            return module->loaded;
    }
    return NULL;
}

static bool launch(Device *device, const char *image, const char *kernel, int64_t threads,
                   void **arguments) {
    const Driver *cu = &((Cuda *)device)->driver;
    void *module = module_of((Cuda *)device, image);
    void *function = NULL;
    unsigned blocks = (unsigned)((threads + LAUNCH_BLOCK - 1) / LAUNCH_BLOCK);
    return module && !cu->cuModuleGetFunction(&function, module, kernel) &&
           !cu->cuLaunchKernel(function, blocks, 1, 1, LAUNCH_BLOCK, 1, 1, 0, device->stream,
                               arguments, NULL);
}

/* A thread for each pack, which raises the flag if its two differ. It is PTX so that the harness
 * needs no toolkit. */
static const char COMPARE[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".entry compare(.param .u64 a, .param .u64 b, .param .u64 bytes, .param .u64 flag) {\n"
    "  .reg .u32 block, thread; .reg .u64 at, p, a0, a1, b0, b1; .reg .pred done;\n"
    "  mov.u32 block, %ctaid.x; mov.u32 thread, %tid.x; cvt.u64.u32 at, thread;\n"
    "  mad.wide.u32 at, block, 256, at; shl.b64 at, at, 4;\n"
    "  ld.param.u64 p, [bytes]; setp.ge.u64 done, at, p; @done ret;\n"
    "  ld.param.u64 p, [a]; add.u64 p, p, at; ld.global.v2.u64 {a0, a1}, [p];\n"
    "  ld.param.u64 p, [b]; add.u64 p, p, at; ld.global.v2.u64 {b0, b1}, [p];\n"
    "  setp.eq.u64 done, a0, b0; setp.eq.and.u64 done, a1, b1, done; @done ret;\n"
    "  ld.param.u64 p, [flag]; st.global.u16 [p], 1; ret;\n"
    "}\n";

_Static_assert(LAUNCH_BLOCK == 256, "the PTX above has this number");

static bool same(Device *device, const void *a, const void *b, size_t bytes) {
    enum { PACK = 16 };
    Cuda *cuda = (Cuda *)device;
    const Driver *cu = &cuda->driver;
    uint16_t differ = 1;
    if (!region_reserve(device, &cuda->flag, sizeof differ))
        return false;
    void *arguments[] = {(void *)&a, (void *)&b, &bytes, (void *)&cuda->flag.data};
    bool failed = cu->cuMemsetD16Async(cuda->flag.data, 0, 1, device->stream) ||
                  !launch(device, COMPARE, "compare", (int64_t)(bytes / PACK), arguments) ||
                  cu->cuMemcpyDtoHAsync_v2(&differ, cuda->flag.data, sizeof differ, device->stream);
    return !cu->cuStreamSynchronize(device->stream) && !failed && !differ;
}

static void stall(void *context) {
    Cuda *cuda = context;
    for (double end = seconds_now() + LONGEST_HOLD; cuda->held && seconds_now() < end;)
        usleep(50);
}

static void hold(Device *device) {
    Cuda *cuda = (Cuda *)device;
    cuda->held = true;
    note(cuda, cuda->driver.cuLaunchHostFunc(device->stream, stall, cuda));
}

static void release(Device *device) {
    Cuda *cuda = (Cuda *)device;
    /* Work on either default stream is now certain to run too early. A stream of the subject's
     * own cannot be waited for, and gets a head start. */
    note(cuda, cuda->driver.cuStreamSynchronize(CU_LEGACY_STREAM));
    note(cuda, cuda->driver.cuStreamSynchronize(CU_PER_THREAD_STREAM));
    usleep(500);
    cuda->held = false;
}

/* The stream is held while the work is queued, so that the host's share of a call is left out. */
static double time_work(Device *device, bool own_stream, void (*work)(void *), void *context) {
    Cuda *cuda = (Cuda *)device;
    const Driver *cu = &cuda->driver;
    void *stream = own_stream ? device->stream : CU_LEGACY_STREAM;
    void *events[2] = {NULL};
    float milliseconds = 0;
    for (int i = 0; i < 2; i++)
        note(cuda, cu->cuEventCreate(&events[i], 0));
    note(cuda, cu->cuCtxSynchronize());
    cuda->held = true;
    note(cuda, cu->cuLaunchHostFunc(stream, stall, cuda));
    note(cuda, cu->cuEventRecord(events[0], stream));
    double started = seconds_now();
    work(context);
    note(cuda, cu->cuEventRecord(events[1], stream));
    double queued = seconds_now();
    cuda->held = false;
    note(cuda, cu->cuCtxSynchronize());
    double ended = seconds_now();
    note(cuda, cu->cuEventElapsedTime(&milliseconds, events[0], events[1]));
    for (int i = 0; i < 2; i++)
        cu->cuEventDestroy_v2(events[i]);
    /* Events see nothing of work that a subject puts on a stream of its own. Then they measure no
     * more than an empty stream does, or the wait for the device far outlasts them. */
    const double empty_seconds = 4e-6;
    const double waking_seconds = 2e-3;
    double seconds = milliseconds * 1e-3;
    bool unseen = seconds < empty_seconds || ended - queued > 2 * seconds + waking_seconds;
    return unseen ? ended - started : seconds;
}

static size_t available(Device *device) {
    size_t free_bytes = 0;
    size_t total = 0;
    ((Cuda *)device)->driver.cuMemGetInfo_v2(&free_bytes, &total);
    return free_bytes;
}

static void close_cuda(Device *device) {
    free(device); /* the subject's runtime shares the context, which ends with the process */
}

static int start(Cuda *cuda, Machine *machine) {
    const Driver *cu = &cuda->driver;
    int gpu = 0;
    int code = cu->cuInit(0);
    code = code ? code : cu->cuDeviceGet(&gpu, 0);
    code = code ? code : cu->cuDeviceGetName(machine->card, sizeof machine->card, gpu);
    code = code ? code : cu->cuDevicePrimaryCtxRetain(&cuda->context, gpu);
    code = code ? code : cu->cuCtxSetCurrent(cuda->context);
    code = code ? code : cu->cuStreamCreate(&cuda->device.stream, CU_NON_BLOCKING);
    if (code)
        return code;
    machine->architecture = driver_architecture(cu, gpu);
    machine->free_gpu_bytes = (double)available(&cuda->device);
    if (!driver_attribute(cu, CU_HAS_VIRTUAL_MEMORY, gpu)) {
        machine->lacks_guards = cuda->device.lacks_guards = true;
        cuda->device.map = map_unguarded;
        cuda->device.unmap = unmap_unguarded;
        return 0;
    }
    cuda->allocation = (CuAllocation){.type = CU_PINNED, .location = {CU_ON_DEVICE, gpu}};
    return cu->cuMemGetAllocationGranularity(&cuda->granule, &cuda->allocation, 0);
}

Device *cuda_open(Machine *machine, bool *is_absent, Error *error) {
    Cuda *cuda = calloc(1, sizeof *cuda);
    error_set(error, "out of memory");
    *is_absent = cuda != NULL;
    if (!cuda || !driver_load(&cuda->driver, error)) {
        free(cuda);
        return NULL;
    }
    cuda->device = (Device){.map = map,
                            .unmap = unmap,
                            .staging_take = staging_take,
                            .staging_free = staging_free,
                            .upload = upload,
                            .download = download,
                            .copy = copy,
                            .fill = fill,
                            .settle = settle,
                            .finish = finish,
                            .hold = hold,
                            .release = release,
                            .time = time_work,
                            .available = available,
                            .close = close_cuda,
                            .same = same,
                            .launch = launch,
                            .has_own_memory = true};
    int code = start(cuda, machine);
    *is_absent = code == CU_NO_DEVICE || code == CU_STUB_LIBRARY;
    if (code) {
        driver_explain(&cuda->driver, code, error);
        free(cuda);
        return NULL;
    }
    SET_TEXT(machine->driver, "%s", driver_version(&cuda->driver).text);
    return &cuda->device;
}
