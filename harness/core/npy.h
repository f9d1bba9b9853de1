/* NumPy's .npy format, version 1. */
#ifndef CORE_NPY_H
#define CORE_NPY_H

#include "core/dtype.h"
#include "core/parse.h"

/* Writes dense, row-major data. NumPy has no bf16, so that is widened to f32, which is exact. */
bool npy_write(const char *path, const Shape *shape, Dtype dtype, const void *data, Error *error);

#endif
