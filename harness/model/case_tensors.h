/* The tensors of a case: which there are, and each one's dtype, shape and strides. */
#pragma once

#include "model/case.h"

/* Every tensor that either direction has. */
TensorSet case_tensors(const Case *c, uint64_t conventions);

/* Its options, and those that follow from its shape and strides. */
OptionSet case_all_options(const Case *c);

typedef struct {
    TensorSet reads, writes; /* a tensor that is updated is in both */
} Access;

/* `writes` is empty when the case has no such direction. */
Access case_access(const Case *c, uint64_t conventions, Direction direction);

/* The input that an in-place output lies over; otherwise the tensor itself. */
TensorId tensor_storage(const Case *c, TensorId tensor);

Dtype tensor_dtype(const Case *c, uint64_t conventions, TensorId tensor);
size_t tensor_element_size(const Case *c, uint64_t conventions, TensorId tensor);
Broadcast tensor_broadcast(const Case *c, TensorId tensor);
bool tensor_spans(const Case *c, TensorId tensor, int axis); /* or has the size 1 along it */
bool tensor_has_gaps(const Case *c, TensorId tensor);        /* between its rows */
Shape tensor_shape(const Case *c, TensorId tensor);
int64_t tensor_elements(const Case *c, TensorId tensor);

/* The tensor as a subject sees it, but with no data. */
nc_tensor tensor_layout(const Case *c, uint64_t conventions, TensorId tensor);

/* The number of elements from a layout's first to its last, gaps included. */
int64_t layout_span(const nc_tensor *layout);

/* The position of the element that is number `flat` in row-major order. */
Shape tensor_position(const Case *c, TensorId tensor, int64_t flat);
Text position_text(const Case *c, TensorId tensor, int64_t flat); /* [2,17,0] */
