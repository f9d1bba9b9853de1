#include "cudnn/stand_ins.h"

#include <cuda_runtime_api.h>

#include "cudnn/session.h"

cudnnStatus_t supply_output(const nc_call *c, nc_tensor *tensor, const nc_tensor *like) {
    if (!tensor->data) {
        *tensor = *like;
        tensor->data = c->scratch(c, dense_bytes(like));
    }
    return tensor->data ? CUDNN_STATUS_SUCCESS
                        : CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
}

static cudnnStatus_t describe_flat(const nc_tensor *tensor, cudnnTensorDescriptor_t *flat) {
    cudnnStatus_t status = cudnnCreateTensorDescriptor(flat);
    if (status)
        return status;
    return cudnnSetTensor4dDescriptor(*flat, CUDNN_TENSOR_NCHW, cudnn_type(tensor->dtype), 1,
                                      (int)product(tensor, 0, tensor->rank), 1, 1);
}

cudnnStatus_t supply_input(const nc_call *c, nc_tensor *tensor, const nc_tensor *like,
                           bool is_one) {
    enum { F16_ONE = 0x3c00, BF16_ONE = 0x3f80 };
    if (tensor->data)
        return CUDNN_STATUS_SUCCESS;
    const double value = is_one;
    const float single = is_one;
    const uint16_t half = !is_one ? 0 : like->dtype == NC_F16 ? F16_ONE : BF16_ONE;
    const void *element = like->dtype == NC_F64   ? (const void *)&value
                          : like->dtype == NC_F32 ? (const void *)&single
                                                  : &half;
    cudnnStatus_t status = supply_output(c, tensor, like);
    size_t size = element_size(like->dtype);
    for (size_t byte = 0; !status && byte < size; byte++) /* of every element at once */
        if (cudaMemset2DAsync((char *)tensor->data + byte, size, ((const uint8_t *)element)[byte],
                              1, dense_bytes(like) / size, c->stream))
            status = CUDNN_STATUS_EXECUTION_FAILED_CUDART;
    return status;
}

cudnnStatus_t convert(const nc_call *c, const nc_tensor *from, const nc_tensor *to) {
    const float one = 1;
    const float zero = 0;
    cudnnTensorDescriptor_t source = NULL;
    cudnnTensorDescriptor_t destination = NULL;
    cudnnHandle_t handle = ((const Session *)c->user)->handle;
    cudnnStatus_t status = cudnnSetStream(handle, c->stream);
    if (!status)
        status = describe_flat(from, &source);
    if (!status)
        status = describe_flat(to, &destination);
    if (!status)
        status =
            cudnnTransformTensor(handle, &one, source, from->data, &zero, destination, to->data);
    if (source)
        cudnnDestroyTensorDescriptor(source);
    if (destination)
        cudnnDestroyTensorDescriptor(destination);
    return status;
}
