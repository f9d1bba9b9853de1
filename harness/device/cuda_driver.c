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

int driver_attribute(const Driver *driver, int attribute, int gpu) {
    int value = 0;
    return driver->cuDeviceGetAttribute(&value, attribute, gpu) ? 0 : value;
}

int driver_architecture(const Driver *driver, int gpu) {
    return 10 * driver_attribute(driver, CU_MAJOR, gpu) + driver_attribute(driver, CU_MINOR, gpu);
}

void driver_explain(const Driver *driver, int code, Error *error) {
    error_set(error, "no usable GPU (%s)", driver_error_name(driver, code));
    if (code == CU_OUT_OF_MEMORY || code == CU_DEVICE_UNAVAILABLE)
        APPEND(error->text, "; another process holds it: wait, or choose another with --device");
    else if (code != CU_NO_DEVICE && code != CU_STUB_LIBRARY)
        APPEND(error->text,
               "; see whether nvidia-smi works, and reload the driver if it was updated");
}
