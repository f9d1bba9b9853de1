#include "model/tidy_case.h"

#include "model/case_tensors.h"
#include "model/patterns.h"

bool option_acts(const Case *c, Option option) {
    const OptionInfo *info = &OPTIONS[option];
    if (info->in_f32 && !dtype_is_narrow(c->dtype))
        return false;
    return !info->needs || !(info->needs & ~case_tensors(c, 0));
}

static void tidy_options(Case *c) {
    if (c->op == BATCH_NORM && case_has(c, OPT_INFERENCE))
        c->options |= OPTION(OPT_RUNNING);
    if (case_has(c, OPT_GUARD_START)) /* a view's storage would begin in the guard */
        c->options &= ~OPTION(OPT_VIEW);
    FOR_EACH_OPTION (option, c->options)
        if (!op_is(c->op, OPTIONS[option].ops))
            c->options &= ~OPTION(option);
    /* An option needs only tensors that earlier ones decide on. */
    FOR_EACH_OPTION (option, c->options)
        if (!option_acts(c, option))
            c->options &= ~OPTION(option);
}

static void copy_membership(TensorSet *set, TensorId to, TensorId from) {
    *set = (*set & ~TENSOR(to)) | (*set & TENSOR(from) ? TENSOR(to) : 0);
}

static void tidy_tensors(Case *c) {
    FOR_EACH_TENSOR (tensor, X_SHAPED_TENSORS & ~OWN_LAYOUT_TENSORS)
        copy_membership(&c->channels_last, tensor, X);
    FOR_EACH_TENSOR (tensor, X_SHAPED_TENSORS) {
        TensorId storage = tensor_storage(c, tensor);
        c->pad[tensor] = c->pad[storage];
        c->own_dtype[tensor] = c->own_dtype[storage];
        copy_membership(&c->channels_last, tensor, storage);
        copy_membership(&c->unaligned, tensor, storage);
    }
    TensorSet present = case_tensors(c, 0);
    c->channels_last &= c->shape.rank >= 3 ? present & X_SHAPED_TENSORS : 0;
    c->unaligned &= present;
    c->unguarded &= present;
    bool has_rows = OPS[c->op].by_rows && c->axis > 0 && !c->channels_last;
    TensorSet may_be_padded = has_rows ? present & X_SHAPED_TENSORS : 0;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS & ~may_be_padded)
        c->pad[tensor] = 0;
    FOR_EACH_TENSOR (tensor, (ALL_TENSORS & ~present) | TENSOR(X))
        c->own_dtype[tensor] = 0;
    FOR_EACH_TENSOR (tensor, (ALL_TENSORS & ~present) | FORWARD_OUTPUTS)
        c->pattern[tensor] = NO_PATTERN;
}

void case_tidy(Case *c) {
    if (!OPS[c->op].by_rows)
        c->axis = 0;
    if (c->op != GROUP_NORM)
        c->groups = 1;
    if (c->tile >= c->shape.dims[0] || case_elements(c) == 0)
        c->tile = 0;
    tidy_options(c);
    tidy_tensors(c);
    if (!case_has(c, OPT_RUNNING) || case_has(c, OPT_INFERENCE))
        c->momentum = DEFAULT_MOMENTUM;
}
