#include "core/layout.h"

#include <inttypes.h>

Roles case_roles(const Case *c, uint64_t conventions) {
    unsigned options = c->options;
    bool centered = OPS[c->op].centered;
    Roles roles = ROLE(X) | ROLE(Y);
    if (!(options & OPT_NO_GAMMA))
        roles |= ROLE(GAMMA);
    if (centered ? !(options & OPT_NO_BETA) : options & OPT_RMS_BETA)
        roles |= ROLE(BETA);
    if (options & OPT_RESIDUAL)
        roles |= ROLE(RESIDUAL) | ROLE(SUM);
    if (options & OPT_RUNNING)
        roles |= RUNNING_ROLES;
    if (!(options & OPT_INFERENCE) && !(conventions & NC_NO_SAVED_STATS))
        roles |= centered ? SAVED_ROLES : ROLE(RSTD);
    if ((options & OPT_INFERENCE) && !case_frozen(c))
        return roles; /* nothing was saved for a backward */

    roles |= ROLE(DY) | (options & OPT_DSUM ? ROLE(DSUM) : 0);
    if (!(options & OPT_NO_DX))
        roles |= ROLE(DX);
    if ((roles & ROLE(GAMMA)) && !(options & OPT_NO_DGAMMA))
        roles |= ROLE(DGAMMA);
    if ((roles & ROLE(BETA)) && !(options & OPT_NO_DBETA))
        roles |= ROLE(DBETA);
    return roles;
}

Access case_access(const Case *c, uint64_t conventions, Direction direction) {
    Roles present = case_roles(c, conventions);
    Roles reads = ROLE(X) | ROLE(RESIDUAL) | ROLE(GAMMA) | ROLE(BETA) | RUNNING_ROLES;
    Roles writes = ROLE(Y) | ROLE(SUM) | SAVED_ROLES | (case_frozen(c) ? 0 : RUNNING_ROLES);
    if (direction == BACKWARD) {
        reads = ALL_ROLES & ~GRADIENT_ROLES;
        reads |= conventions & NC_ADDS_TO_DX ? ROLE(DX) : 0;
        reads |= conventions & NC_ADDS_TO_DPARAMS ? ROLE(DGAMMA) | ROLE(DBETA) : 0;
        writes = GRADIENT_ROLES;
    }
    return (Access){reads & present, writes & present};
}

Role role_storage(const Case *c, Role role) {
    if ((c->options & OPT_IN_PLACE) && (role == Y || role == SUM))
        return role == Y ? X : RESIDUAL;
    return (c->options & OPT_IN_PLACE_GRAD) && role == DX ? DY : role;
}

Dtype role_dtype(const Case *c, uint64_t conventions, Role role) {
    Roles wide = SAVED_ROLES | RUNNING_ROLES | (conventions & NC_F32_PARAMS ? PARAMETER_ROLES : 0);
    return (ROLE(role) & wide) && c->dtype != F64 ? F32 : c->dtype;
}

Shape role_shape(const Case *c, Role role) {
    Shape shape = c->shape;
    if (ROLE(role) & X_SHAPED_ROLES)
        return shape;
    bool saved = ROLE(role) & SAVED_ROLES;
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

int64_t role_elements(const Case *c, Role role) {
    Shape shape = role_shape(c, role);
    return shape_product(&shape, 0, shape.rank);
}

nc_tensor role_tensor(const Case *c, uint64_t conventions, Role role) {
    Shape shape = role_shape(c, role);
    nc_tensor tensor = {.dtype = 1 << role_dtype(c, conventions, role), .rank = shape.rank};
    bool last = c->channels_last & ROLE(role);
    int64_t stride = last ? shape.dims[1] : 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        tensor.shape[axis] = shape.dims[axis];
        if (last && axis == 1) {
            tensor.strides[axis] = 1;
            continue;
        }
        tensor.strides[axis] = stride;
        stride = stride * MAX(shape.dims[axis], 1) + (axis == c->axis ? c->pad[role] : 0);
    }
    return tensor;
}

int64_t tensor_span(const nc_tensor *tensor) {
    int64_t span = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] == 0)
            return 0;
        span += (tensor->shape[axis] - 1) * tensor->strides[axis];
    }
    return span;
}

Shape role_position(const Case *c, Role role, int64_t flat) {
    Shape position = role_shape(c, role);
    for (int axis = position.rank - 1; axis >= 0; axis--) {
        int64_t size = MAX(position.dims[axis], 1);
        position.dims[axis] = flat % size;
        flat /= size;
    }
    return position;
}

Word position_text(const Case *c, Role role, int64_t flat) {
    Shape position = role_position(c, role, flat);
    Word word = {"["};
    for (int axis = 0; axis < position.rank; axis++)
        APPEND(word.text, "%s%" PRId64, axis ? "," : "", position.dims[axis]);
    APPEND(word.text, "]");
    return word;
}
