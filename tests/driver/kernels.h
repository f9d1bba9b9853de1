/* The harness's kernels, as the stand-in driver runs them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name;
    void (*run)(void **arguments, int64_t threads);
} StandInKernel;

const StandInKernel *stand_in_kernel(const char *name); /* or NULL */

/* Adds a line to the file that STAND_IN_LOG names, if it is set. */
void stand_in_log(const char *what, size_t amount);

#ifdef __cplusplus
}
#endif
