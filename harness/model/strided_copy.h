/* Moves elements between dense row-major order and a tensor's own layout. */
#pragma once

#include "base/text.h"
#include "include/normcheck.h"

void strided_scatter(const nc_tensor *layout, size_t size, const void *dense, void *strided);
void strided_gather(const nc_tensor *layout, size_t size, const void *strided, void *dense);

/* The row-major index of the element `offset` elements into the layout, or -1 in a gap. */
int64_t strided_index(const nc_tensor *layout, int64_t offset);
