/* Writes NumPy's .npy format. */
#pragma once

#include "model/dtypes.h"
#include "model/shape.h"

/* Writes dense, row-major data. A dtype that NumPy lacks is widened to f32, which is exact. */
bool npy_write(const char *path, const Shape *shape, Dtype dtype, const void *data, Error *error);
