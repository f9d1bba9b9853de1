#include "model/case_tensors.h"

#include <inttypes.h>

/* Those that come with two fusions together, and every gradient that a fusion might have. */
static TensorSet more_of_fusions(const Case *c, TensorSet tensors) {
    TensorSet more = FUSED_TENSORS & (INCOMING_GRADIENTS | GRADIENTS);
    if (case_has(c, OPT_DROPOUT) && case_has(c, OPT_SECOND_INPUT))
        more |= TENSOR(MASK1);
    if (case_has(c, OPT_SECOND_OUTPUT) && (tensors & TENSOR(BETA)))
        more |= TENSOR(BETA1);
    if (case_has_any(c, COMPUTED_SCALES) && c->scale_format == SCALE_E4M3)
        more |= TENSOR(GLOBAL_SCALE);
    /* After a factor, dx is no longer the residual's gradient too. */
    if (case_has_any(c, OPTIONS_FROM(OPT_ROW_SCALE, OPT_DROPOUT)))
        more |= TENSOR(DRESIDUAL);
    return more;
}

TensorSet case_tensors(const Case *c, uint64_t conventions) {
    const OpInfo *op = &OPS[c->op];
    TensorSet tensors = OWN_LAYOUT_TENSORS | op->parameters | TENSOR(DGAMMA) | TENSOR(DBETA);
    TensorSet removed = 0;
    if (!(conventions & NC_NO_SAVED_STATS))
        tensors |= op->centered ? SAVED_STATISTICS : TENSOR(RSTD);
    FOR_EACH_OPTION (option, c->options) {
        tensors = (tensors | OPTIONS[option].adds) & ~OPTIONS[option].removes;
        removed |= OPTIONS[option].removes;
    }
    if (case_has_any(c, FUSED_STAGES))
        tensors |= more_of_fusions(c, tensors) & ~removed;
    /* Inference saves nothing for a backward, unless its statistics are given. */
    bool has_backward = !case_has(c, OPT_INFERENCE) || case_frozen(c);
    FOR_EACH_TENSOR (gradient, tensors & (INCOMING_GRADIENTS | GRADIENTS))
        if (!has_backward || !(tensors & TENSOR(TENSORS[gradient].gradient_of)))
            tensors &= ~TENSOR(gradient);
    return tensors;
}

static bool has_wide_y_dtype(const Case *c) {
    return c->own_dtype[Y] && !case_has_any(c, QUANTIZERS);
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
    if (has_wide_y_dtype(c))
        options |= OPTION(OPT_OWN_Y_DTYPE);
    if (!case_elements(c))
        options |= OPTION(OPT_EMPTY);
    return options;
}

Access case_access(const Case *c, uint64_t conventions, Direction direction) {
    TensorSet reads = ALL_TENSORS & ~GRADIENTS;
    TensorSet writes = GRADIENTS;
    if (direction == FORWARD) {
        TensorSet given = (case_frozen(c) ? RUNNING_STATISTICS : 0) |
                          (case_has(c, OPT_QUANT_STATIC) ? TENSOR(Y_SCALE) : 0);
        reads = (reads & ~(FORWARD_OUTPUTS | INCOMING_GRADIENTS)) | given;
        writes = (FORWARD_OUTPUTS | UPDATED_TENSORS) & ~given;
    } else {
        reads |= conventions & NC_ADDS_TO_DX ? TENSOR(DX) : 0;
        reads |= conventions & NC_ADDS_TO_DPARAMS ? PARAMETER_GRADIENTS : 0;
    }
    TensorSet present = case_tensors(c, conventions);
    return (Access){reads & present, writes & present};
}

TensorId tensor_storage(const Case *c, TensorId tensor) {
    FOR_EACH_OPTION (option, c->options & ~FUSIONS) {
        if (!(OPTIONS[option].in_place & TENSOR(tensor)))
            continue;
        TensorId under = TENSORS[tensor].lies_over;
        bool is_there = tensor != SUM || !case_has(c, OPT_SUM);
        if (is_there && tensor_dtype(c, 0, tensor) == tensor_dtype(c, 0, under))
            return under;
    }
    return tensor;
}

Dtype tensor_dtype(const Case *c, uint64_t conventions, TensorId tensor) {
    if (c->own_dtype[tensor])
        return (Dtype)(c->own_dtype[tensor] - 1);
    if ((tensor == DY || tensor == Y1 || tensor == DY1) && has_wide_y_dtype(c))
        return tensor_dtype(c, conventions, Y);
    if (TENSOR(tensor) & MASKS)
        return BOOL;
    if (tensor == Y_SCALE)
        return SCALE_FORMATS[c->scale_format].dtype;
    if (TENSORS[tensor].extent == ONE_VALUE)
        return F32;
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

Broadcast tensor_broadcast(const Case *c, TensorId tensor) {
    TensorId source = broadcast_source(tensor);
    return c->broadcast[source] ? (Broadcast)(c->broadcast[source] - 1) : TENSORS[source].broadcast;
}

static bool broadcast_spans(const Case *c, Broadcast broadcast, int axis) {
    bool by_rows = OPS[c->op].by_rows;
    bool is_column = by_rows ? axis >= c->axis : axis == 1;
    switch (broadcast) {
    case EACH_SAMPLE:
        return is_column || axis == 0;
    case EACH_FRAME:
        return is_column || axis < MAX(c->axis - 1, 1);
    case EACH_TOKEN:
        return true;
    case EACH_POSITION:
        return is_column || axis > 0;
    case EACH_COLUMN:
        return is_column;
    case EACH_ROW:
        return axis < (by_rows ? c->axis : 1);
    default:
        return false;
    }
}

bool tensor_spans(const Case *c, TensorId tensor, int axis) {
    Extent extent = TENSORS[tensor].extent;
    if (extent == LIKE_X)
        return true;
    if (extent == BROADCAST)
        return broadcast_spans(c, tensor_broadcast(c, tensor), axis);
    if (extent == PER_SCALE || extent == ONE_VALUE)
        return extent == PER_SCALE && case_has_any(c, COMPUTED_SCALES) && axis < c->axis;
    if (OPS[c->op].by_rows)
        return extent == PER_GROUP ? axis < c->axis : axis >= c->axis - case_has(c, OPT_ROW_GROUPS);
    return axis == 1 || (axis == 0 && extent == PER_GROUP && !OPS[c->op].across_batch);
}

Shape tensor_shape(const Case *c, TensorId tensor) {
    Shape shape = c->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (!tensor_spans(c, tensor, axis))
            shape.dims[axis] = 1;
    if (TENSORS[tensor].extent == PER_GROUP && c->op == GROUP_NORM)
        shape.dims[1] = c->groups;
    if (tensor == Y_SCALE && case_has(c, OPT_QUANT_BLOCKS))
        shape.dims[shape.rank - 1] = case_view(c).group_size / case_scale_block(c);
    return shape;
}

int64_t tensor_elements(const Case *c, TensorId tensor) {
    Shape shape = tensor_shape(c, tensor);
    return shape_product(&shape, 0, shape.rank);
}

static bool is_cut_from_wider_rows(const Case *c, TensorId tensor) {
    if (!case_has(c, OPT_HEAD_VIEW))
        return false;
    TensorId storage = tensor_storage(c, tensor);
    return storage == X || storage == GATE || c->pad[tensor];
}

bool tensor_has_gaps(const Case *c, TensorId tensor) {
    return c->pad[tensor] || is_cut_from_wider_rows(c, tensor);
}

/* The stride of the axis before `axis`, from the one that would leave no gap. x is a third of each
 * token, as q is of qkv. Other tensors are a half, so that x's strides do not fit them. */
static int64_t stride_before(const Case *c, TensorId tensor, int axis, int64_t dense) {
    enum { BETWEEN_SAMPLES = 64 };
    if (axis == c->axis)
        return dense + c->pad[tensor];
    if (!is_cut_from_wider_rows(c, tensor))
        return dense;
    if (axis == c->axis - 1)
        return dense * (tensor_storage(c, tensor) == X ? 3 : 2);
    return axis == c->axis - 2 ? dense + BETWEEN_SAMPLES : dense;
}

/* A packed row is one axis of bytes. */
static Shape stored_shape(const Case *c, TensorId tensor, Dtype dtype) {
    Shape shape = tensor_shape(c, tensor);
    if (!DTYPES[dtype].is_packed)
        return shape;
    for (int axis = c->axis; axis < shape.rank; axis++)
        shape.dims[axis] = 1;
    shape.dims[shape.rank - 1] = case_view(c).group_size / 2;
    return shape;
}

nc_tensor tensor_layout(const Case *c, uint64_t conventions, TensorId tensor) {
    Dtype dtype = tensor_dtype(c, conventions, tensor);
    Shape shape = stored_shape(c, tensor, dtype);
    nc_tensor layout = {.dtype = 1 << dtype, .rank = shape.rank};
    bool last = c->channels_last & TENSOR(tensor);
    int64_t stride = last ? shape.dims[1] : 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        layout.shape[axis] = shape.dims[axis];
        if (last && axis == 1) {
            layout.strides[axis] = 1;
            continue;
        }
        layout.strides[axis] = stride;
        stride = stride_before(c, tensor, axis, stride * MAX(shape.dims[axis], 1));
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
