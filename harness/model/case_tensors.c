#include "model/case_tensors.h"

#include <inttypes.h>

TensorSet case_tensors(const Case *c, uint64_t conventions) {
    const OpInfo *op = &OPS[c->op];
    TensorSet tensors = OWN_LAYOUT_TENSORS | op->parameters | PARAMETER_GRADIENTS;
    if (!(conventions & NC_NO_SAVED_STATS))
        tensors |= op->centered ? SAVED_STATISTICS : TENSOR(RSTD);
    FOR_EACH_OPTION (option, c->options)
        tensors = (tensors | OPTIONS[option].adds) & ~OPTIONS[option].removes;
    /* Inference saves nothing for a backward, unless its statistics are given. */
    bool has_backward = !case_has(c, OPT_INFERENCE) || case_frozen(c);
    FOR_EACH_TENSOR (gradient, tensors & (INCOMING_GRADIENTS | GRADIENTS))
        if (!has_backward || !(tensors & TENSOR(TENSORS[gradient].gradient_of)))
            tensors &= ~TENSOR(gradient);
    return tensors;
}

OptionSet case_all_options(const Case *c) {
    enum { VECTOR_BYTES = 16 };
    OptionSet options = c->options;
    TensorSet padded = case_padded(c);
    if (padded)
        options |= OPTION(OPT_PADDED);
    if (c->unaligned)
        options |= OPTION(OPT_UNALIGNED);
    FOR_EACH_TENSOR (tensor, padded)
        if (c->pad[tensor] * tensor_element_size(c, 0, tensor) % VECTOR_BYTES)
            options |= OPTION(OPT_UNALIGNED);
    if (c->channels_last)
        options |= OPTION(OPT_CHANNELS_LAST);
    if (c->channels_last && c->channels_last != (case_tensors(c, 0) & X_SHAPED_TENSORS))
        options |= OPTION(OPT_MIXED_LAYOUTS);
    if (!case_elements(c))
        options |= OPTION(OPT_EMPTY);
    return options;
}

Access case_access(const Case *c, uint64_t conventions, Direction direction) {
    TensorSet reads = ALL_TENSORS & ~GRADIENTS;
    TensorSet writes = GRADIENTS;
    if (direction == FORWARD) {
        reads &= ~(FORWARD_OUTPUTS | INCOMING_GRADIENTS);
        writes = FORWARD_OUTPUTS | (case_frozen(c) ? 0 : RUNNING_STATISTICS);
    } else {
        reads |= conventions & NC_ADDS_TO_DX ? TENSOR(DX) : 0;
        reads |= conventions & NC_ADDS_TO_DPARAMS ? PARAMETER_GRADIENTS : 0;
    }
    TensorSet present = case_tensors(c, conventions);
    return (Access){reads & present, writes & present};
}

TensorId tensor_storage(const Case *c, TensorId tensor) {
    FOR_EACH_OPTION (option, c->options)
        if (OPTIONS[option].in_place & TENSOR(tensor))
            return TENSORS[tensor].lies_over;
    return tensor;
}

Dtype tensor_dtype(const Case *c, uint64_t conventions, TensorId tensor) {
    if (c->own_dtype[tensor])
        return (Dtype)(c->own_dtype[tensor] - 1);
    TensorSet in_f32 = SAVED_STATISTICS | RUNNING_STATISTICS;
    if (conventions & NC_F32_PARAMS)
        in_f32 |= PARAMETER_TENSORS;
    FOR_EACH_OPTION (option, c->options)
        in_f32 |= OPTIONS[option].in_f32;
    return (in_f32 & TENSOR(tensor)) && dtype_is_narrow(c->dtype) ? F32 : c->dtype;
}

size_t tensor_element_size(const Case *c, uint64_t conventions, TensorId tensor) {
    return DTYPES[tensor_dtype(c, conventions, tensor)].size;
}

/* Whether a tensor of this extent has the size of x along an axis, in place of 1. */
static bool spans_axis(const Case *c, Extent extent, int axis) {
    if (extent == LIKE_X)
        return true;
    if (OPS[c->op].by_rows)
        return extent == PER_GROUP ? axis < c->axis : axis >= c->axis;
    return axis == 1 || (axis == 0 && extent == PER_GROUP && !OPS[c->op].across_batch);
}

Shape tensor_shape(const Case *c, TensorId tensor) {
    Extent extent = TENSORS[tensor].extent;
    Shape shape = c->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (!spans_axis(c, extent, axis))
            shape.dims[axis] = 1;
    if (extent == PER_GROUP && c->op == GROUP_NORM)
        shape.dims[1] = c->groups;
    return shape;
}

int64_t tensor_elements(const Case *c, TensorId tensor) {
    Shape shape = tensor_shape(c, tensor);
    return shape_product(&shape, 0, shape.rank);
}

nc_tensor tensor_layout(const Case *c, uint64_t conventions, TensorId tensor) {
    Shape shape = tensor_shape(c, tensor);
    nc_tensor layout = {.dtype = 1 << tensor_dtype(c, conventions, tensor), .rank = shape.rank};
    bool last = c->channels_last & TENSOR(tensor);
    int64_t stride = last ? shape.dims[1] : 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        layout.shape[axis] = shape.dims[axis];
        if (last && axis == 1) {
            layout.strides[axis] = 1;
            continue;
        }
        layout.strides[axis] = stride;
        stride = stride * MAX(shape.dims[axis], 1) + (axis == c->axis ? c->pad[tensor] : 0);
    }
    return layout;
}

int64_t layout_span(const nc_tensor *layout) {
    int64_t span = 1;
    for (int axis = 0; axis < layout->rank; axis++) {
        if (layout->shape[axis] == 0)
            return 0;
        span += (layout->shape[axis] - 1) * layout->strides[axis];
    }
    return span;
}

Shape tensor_position(const Case *c, TensorId tensor, int64_t flat) {
    Shape position = tensor_shape(c, tensor);
    for (int axis = position.rank - 1; axis >= 0; axis--) {
        int64_t size = MAX(position.dims[axis], 1);
        position.dims[axis] = flat % size;
        flat /= size;
    }
    return position;
}

Text position_text(const Case *c, TensorId tensor, int64_t flat) {
    Shape position = tensor_position(c, tensor, flat);
    Text result = {"["};
    for (int axis = 0; axis < position.rank; axis++)
        APPEND(result.text, "%s%" PRId64, axis ? "," : "", position.dims[axis]);
    APPEND(result.text, "]");
    return result;
}
