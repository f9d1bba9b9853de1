#include "model/case_tensors.h"

#include <inttypes.h>

TensorSet case_tensors(const Case *c, uint64_t conventions) {
    unsigned options = c->options;
    bool centered = OPS[c->op].centered;
    TensorSet tensors = TENSOR(X) | TENSOR(Y);
    if (!(options & OPT_NO_GAMMA))
        tensors |= TENSOR(GAMMA);
    if (centered ? !(options & OPT_NO_BETA) : options & OPT_RMS_BETA)
        tensors |= TENSOR(BETA);
    if (options & OPT_RESIDUAL)
        tensors |= TENSOR(RESIDUAL) | TENSOR(SUM);
    if (options & OPT_RUNNING)
        tensors |= RUNNING_STATISTICS;
    if (!(options & OPT_INFERENCE) && !(conventions & NC_NO_SAVED_STATS))
        tensors |= centered ? SAVED_STATISTICS : TENSOR(RSTD);
    if ((options & OPT_INFERENCE) && !case_frozen(c))
        return tensors; /* nothing was saved for a backward */

    tensors |= TENSOR(DY) | (options & OPT_DSUM ? TENSOR(DSUM) : 0);
    if (!(options & OPT_NO_DX))
        tensors |= TENSOR(DX);
    if ((tensors & TENSOR(GAMMA)) && !(options & OPT_NO_DGAMMA))
        tensors |= TENSOR(DGAMMA);
    if ((tensors & TENSOR(BETA)) && !(options & OPT_NO_DBETA))
        tensors |= TENSOR(DBETA);
    return tensors;
}

Access case_access(const Case *c, uint64_t conventions, Direction direction) {
    TensorSet present = case_tensors(c, conventions);
    TensorSet reads =
        TENSOR(X) | TENSOR(RESIDUAL) | TENSOR(GAMMA) | TENSOR(BETA) | RUNNING_STATISTICS;
    TensorSet writes =
        TENSOR(Y) | TENSOR(SUM) | SAVED_STATISTICS | (case_frozen(c) ? 0 : RUNNING_STATISTICS);
    if (direction == BACKWARD) {
        reads = ALL_TENSORS & ~GRADIENTS;
        reads |= conventions & NC_ADDS_TO_DX ? TENSOR(DX) : 0;
        reads |= conventions & NC_ADDS_TO_DPARAMS ? TENSOR(DGAMMA) | TENSOR(DBETA) : 0;
        writes = GRADIENTS;
    }
    return (Access){reads & present, writes & present};
}

TensorId tensor_storage(const Case *c, TensorId tensor) {
    if ((c->options & OPT_IN_PLACE) && (tensor == Y || tensor == SUM))
        return tensor == Y ? X : RESIDUAL;
    return (c->options & OPT_IN_PLACE_GRAD) && tensor == DX ? DY : tensor;
}

Dtype tensor_dtype(const Case *c, uint64_t conventions, TensorId tensor) {
    TensorSet wide = SAVED_STATISTICS | RUNNING_STATISTICS |
                     (conventions & NC_F32_PARAMS ? PARAMETER_TENSORS : 0);
    return (TENSOR(tensor) & wide) && c->dtype != F64 ? F32 : c->dtype;
}

Shape tensor_shape(const Case *c, TensorId tensor) {
    Shape shape = c->shape;
    if (TENSOR(tensor) & X_SHAPED_TENSORS)
        return shape;
    bool saved = TENSOR(tensor) & SAVED_STATISTICS;
    for (int axis = 0; axis < shape.rank; axis++) {
        bool spans = OPS[c->op].by_rows
                         ? (axis < c->axis) == saved
                         : axis == 1 || (axis == 0 && saved && !OPS[c->op].across_batch);
        if (!spans)
            shape.dims[axis] = 1;
    }
    if (saved && c->op == GROUP_NORM)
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
    Text word = {"["};
    for (int axis = 0; axis < position.rank; axis++)
        APPEND(word.text, "%s%" PRId64, axis ? "," : "", position.dims[axis]);
    APPEND(word.text, "]");
    return word;
}
