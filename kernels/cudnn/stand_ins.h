/* cuDNN wants tensors that a call may lack, and some in another dtype. These come from scratch. */
#ifndef KERNELS_CUDNN_STAND_INS_H
#define KERNELS_CUDNN_STAND_INS_H

#include <cudnn.h>
#include <normcheck.h>

/* Where the tensor is absent, each gives it the layout of `like`, and the second zeros or ones. */
cudnnStatus_t supply_output(const nc_call *c, nc_tensor *tensor, const nc_tensor *like);
cudnnStatus_t supply_input(const nc_call *c, nc_tensor *tensor, const nc_tensor *like, bool is_one);

/* Copies a dense tensor into one of another dtype. */
cudnnStatus_t convert(const nc_call *c, const nc_tensor *from, const nc_tensor *to);

#endif
