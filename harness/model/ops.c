#include "model/ops.h"

#include "base/parse.h"

bool op_is(Op op, OpClass class) {
    const OpInfo *info = &OPS[op];
    switch (class) {
    case ROW_OPS:
        return info->by_rows;
    case CHANNEL_OPS:
        return !info->by_rows;
    case OPS_WITH_GAMMA:
        return info->parameters & TENSOR(GAMMA);
    case OPS_WITH_BETA:
        return info->parameters & TENSOR(BETA);
    case OPS_WITH_GAMMA_ALONE:
        return info->parameters == TENSOR(GAMMA);
    case OPS_THAT_MAY_RUN:
        return info->may_run;
    case ROW_OPS_WITH_GAMMA:
        return info->by_rows && (info->parameters & TENSOR(GAMMA));
    case OPS_WITHIN_SAMPLE:
        return !info->across_batch;
    default:
        return true;
    }
}

OpSet ops_in(OpClass class) {
    OpSet ops = 0;
    for (Op op = 0; op < OP_COUNT; op++)
        if (op_is(op, class))
            ops |= 1U << op;
    return ops;
}

OpSet ops_of_edition(int edition) {
    OpSet ops = 0;
    for (Op op = 0; op < OP_COUNT; op++)
        if (OPS[op].edition <= edition)
            ops |= 1U << op;
    return ops;
}

bool op_parse(const char *text, Op *op, Error *error) {
    const char *names[OP_COUNT];
    for (Op each = 0; each < OP_COUNT; each++)
        names[each] = OPS[each].name;
    int index = 0;
    bool known = parse_name(text, "op", names, OP_COUNT, &index, error);
    *op = (Op)index;
    return known;
}
