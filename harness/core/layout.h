/* The tensors of a case: which there are, and each one's dtype, shape and strides. */
#ifndef CORE_LAYOUT_H
#define CORE_LAYOUT_H

#include "core/case.h"

/* Every tensor that either direction has. */
Roles case_roles(const Case *c, uint64_t conventions);

typedef struct {
    Roles reads, writes; /* a tensor that is updated is in both */
} Access;

/* `writes` is empty when the case has no such direction. */
Access case_access(const Case *c, uint64_t conventions, Direction direction);

/* The input that an in-place output lies over; otherwise the role itself. */
Role role_storage(const Case *c, Role role);

Dtype role_dtype(const Case *c, uint64_t conventions, Role role);
Shape role_shape(const Case *c, Role role);
int64_t role_elements(const Case *c, Role role);

/* The tensor as a subject sees it, but with no data. */
nc_tensor role_tensor(const Case *c, uint64_t conventions, Role role);

/* The number of elements from a tensor's first to its last, gaps included. */
int64_t tensor_span(const nc_tensor *tensor);

/* The position of the element that is number `flat` in row-major order. */
Shape role_position(const Case *c, Role role, int64_t flat);
Word position_text(const Case *c, Role role, int64_t flat); /* [2,17,0] */

#endif
