/* Takes any call to the part of cuDNN that can serve it, as a framework would. */
#ifndef KERNELS_CUDNN_ANY_CALL_H
#define KERNELS_CUDNN_ANY_CALL_H

#include <normcheck.h>

nc_status any_forward(const nc_call *c);
nc_status any_backward(const nc_call *c);

/* A layer, group or instance norm with no gamma or beta, as a batch norm of one sample that has a
 * channel for each group. */
nc_status forward_as_batch_norm(const nc_call *c);
nc_status backward_as_batch_norm(const nc_call *c);

#endif
