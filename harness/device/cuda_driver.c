#include "device/cuda_driver.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

bool driver_load(Driver *driver, Error *error) {
    static const struct {
        const char *name;
        size_t offset;
    } FUNCTIONS[] = {
#define ENTRY(name, ...) {#name, offsetof(Driver, name)},
        DRIVER_FUNCTIONS(ENTRY)
#undef ENTRY
    };
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return FAIL(error, "no CUDA driver (libcuda.so.1 was not found)");
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        void *function = dlsym(library, FUNCTIONS[i].name);
        if (!function)
            return FAIL(error, "the CUDA driver lacks %s; it must be for CUDA 10.2 or later",
                        FUNCTIONS[i].name);
        memcpy((char *)driver + FUNCTIONS[i].offset, &function, sizeof function);
    }
    return true;
}

const char *driver_error_name(const Driver *driver, int code) {
    const char *name = NULL;
    return driver->cuGetErrorName(code, &name) || !name ? "an unknown CUDA error" : name;
}

Text driver_version(const Driver *driver) {
    int api = 0;
    driver->cuDriverGetVersion(&api);
    /* The release number is the end of the library's own file name. */
    Dl_info info;
    char path[PATH_MAX];
    const char *release = NULL;
    if (dladdr((void *)driver->cuInit, &info) && realpath(info.dli_fname, path))
        release = strstr(path, "libcuda.so.");
    return short_text("%s (CUDA %d.%d)", release ? release + strlen("libcuda.so.") : "unknown",
                      api / 1000, api % 1000 / 10);
}
