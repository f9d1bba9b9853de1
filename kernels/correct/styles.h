/* The styles that vary the kernel in fused/, which is C++. */
#ifndef KERNELS_CORRECT_STYLES_H
#define KERNELS_CORRECT_STYLES_H

#include <normcheck.h>

#ifdef __cplusplus
extern "C" {
#endif

void add_fused_styles(nc_registry *r);

#ifdef __cplusplus
}
#endif

#endif
