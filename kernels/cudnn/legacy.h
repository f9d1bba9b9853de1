/* Batch norm through cudnnBatchNormalization* or cudnnNormalization*, which need no plan. They take
 * gamma, beta and their gradients in f32, or in f64 beside f64. */
#ifndef KERNELS_CUDNN_LEGACY_H
#define KERNELS_CUDNN_LEGACY_H

#include <normcheck.h>

nc_status legacy_forward(const nc_call *c);
nc_status legacy_backward(const nc_call *c); /* of a training call */

#endif
