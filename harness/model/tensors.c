#include "model/tensors.h"

#include "include/normcheck.h"

#define AS_INFO(id, name, ...) {offsetof(nc_call, name), __VA_ARGS__},
const TensorInfo TENSORS[TENSOR_COUNT] = {TENSOR_TABLE(AS_INFO)};

#define AS_NAME(id, name, ...) #name,
const char *const TENSOR_NAMES[TENSOR_COUNT] = {TENSOR_TABLE(AS_NAME)};

const char *const DIRECTION_NAMES[DIRECTION_COUNT] = {"forward", "backward"};

TensorId gradient_tensor(TensorId tensor) {
    FOR_EACH_TENSOR (gradient, INCOMING_GRADIENTS | GRADIENTS)
        if (TENSORS[gradient].gradient_of == tensor)
            return gradient;
    return NO_TENSOR;
}

TensorId first_computed(TensorSet outputs) {
    TensorId first = NO_TENSOR;
    FOR_EACH_TENSOR (tensor, outputs & ALL_OUTPUTS)
        if (first == NO_TENSOR || TENSORS[tensor].step < TENSORS[first].step)
            first = tensor;
    return first;
}

Text tensors_text(TensorSet tensors, const char *separator) {
    Text result = {""};
    FOR_EACH_TENSOR (tensor, tensors)
        APPEND(result.text, "%s%s", *result.text ? separator : "", TENSOR_NAMES[tensor]);
    return result;
}
