/* NumPy's .npy format. */
#ifndef CORE_NPY_H
#define CORE_NPY_H

#include "core/dtype.h"
#include "core/file.h"
#include "core/parse.h"

/* Writes dense, row-major data. NumPy has no bf16, so that is widened to f32, which is exact. */
bool npy_write(const char *path, const Shape *shape, Dtype dtype, const void *data, Error *error);

typedef struct {
    Shape shape; /* a scalar has rank 0 */
    Dtype dtype;
    bool raw;   /* 16 bits that the file gives no meaning to, taken as bf16 */
    void *data; /* dense, row-major, and in this machine's byte order */
} NpyArray;

/* Reads versions 1 to 3, into memory from `pool`. */
bool npy_parse(Bytes file, Pool *pool, NpyArray *array, Error *error);

#endif
