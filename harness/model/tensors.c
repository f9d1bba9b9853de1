#include "model/tensors.h"

#include "include/normcheck.h"

#define AS_INFO(id, name, ...) {offsetof(nc_call, name), __VA_ARGS__},
const TensorInfo TENSORS[TENSOR_COUNT] = {TENSOR_TABLE(AS_INFO)};

#define AS_NAME(id, name, ...) #name,
const char *const TENSOR_NAMES[TENSOR_COUNT] = {TENSOR_TABLE(AS_NAME)};

const char *const DIRECTION_NAMES[DIRECTION_COUNT] = {"forward", "backward"};

const char *const BROADCAST_NAMES[BROADCAST_COUNT] = {"sample", "frame", "token", "position",
                                                      "column", "row",   "scalar"};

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

TensorId broadcast_source(TensorId tensor) {
    TensorId operand = TENSOR(tensor) & GRADIENTS ? TENSORS[tensor].gradient_of : tensor;
    return operand == MOD_SHIFT ? MOD_SCALE : operand;
}

LongText tensors_text(TensorSet tensors, const char *separator) {
    LongText result = {""};
    FOR_EACH_TENSOR (tensor, tensors)
        APPEND(result.text, "%s%s", *result.text ? separator : "", TENSOR_NAMES[tensor]);
    return result;
}
