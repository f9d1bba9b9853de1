#include "plan/validate_request.h"

#include "plan/draw_shape.h"

static bool validate_sweep(const Request *request, const Sweep *sweep, Error *error) {
    Space space = {.request = request};
    const Shape *shape = &sweep->greatest;
    for (Op op = 0; op < OP_COUNT; op++) {
        /* Ops that were not named may simply sit out a shape with too few axes. */
        if (request->ops ? !has_bit(request->ops, op) : shape->rank < OPS[op].least_rank)
            continue;
        Case c = case_plain(op, F32, shape);
        /* In a sweep of channels, group norm takes those that the groups divide. */
        if (op != GROUP_NORM || (request->groups && sweep->least.dims[1] == shape->dims[1]))
            draw_axis_and_groups(&space, &c);
        if (OPS[op].by_rows && (c.axis < 0 || c.axis >= shape->rank))
            c.axis = request->axis; /* the message quotes what was typed */
        if (!case_validate(&c, error) && (request->ops || case_elements(&c) || op == LAYER_NORM))
            return false;
    }
    return true;
}

bool request_validate(const Request *request, Error *error) {
    if (request->groups && request->ops && !(request->ops & NC_GROUP_NORM))
        return FAIL(error,
                    "--groups is for group norm alone; add --op group_norm, or leave it out");
    if (request->has_axis && request->ops && !(request->ops & ops_in(ROW_OPS)))
        return FAIL(error,
                    "--axis is for the ops on rows alone; add --op layer_norm, or leave it out");
    for (int64_t i = 0; request->draw == DRAW_UNSAID && i < request->sweep_count; i++)
        if (!validate_sweep(request, &request->sweeps[i], error))
            return false;
    return true;
}
