/* Reads NumPy's .npy format. */
#pragma once

#include "base/file.h"
#include "model/dtypes.h"
#include "model/shape.h"

typedef struct {
    Shape shape; /* a scalar has rank 0 */
    Dtype dtype;
    bool raw;   /* bits that the file gives no meaning to, taken as bf16 or as int8 */
    void *data; /* dense, row-major, and in this machine's byte order */
} NpyArray;

/* Reads versions 1 to 3, into memory from `pool`. */
bool npy_parse(Bytes file, Pool *pool, NpyArray *array, Error *error);
