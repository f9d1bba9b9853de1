/* Layer, RMS, instance and batch norm through the backend API. docs/reference/cudnn.md lists what
 * it has no engine for, and the calls that it accepts but gets wrong unless they are put another
 * way. */
#ifndef KERNELS_CUDNN_BACKEND_H
#define KERNELS_CUDNN_BACKEND_H

#include <normcheck.h>

nc_status backend_forward(const nc_call *c);
nc_status backend_backward(const nc_call *c);

#endif
