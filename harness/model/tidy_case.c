#include "model/tidy_case.h"

#include "model/case_tensors.h"
#include "model/patterns.h"

bool option_acts(const Case *c, Option option) {
    const OptionInfo *info = &OPTIONS[option];
    if (info->in_f32 && !dtype_is_narrow(c->dtype))
        return false;
    if (case_has_any(c, info->rivals & ~OPTION(option)) ||
        (info->varies && !case_has_any(c, info->varies)))
        return false;
    if (option == OPT_HEAD_VIEW) /* with one outer axis, a view is a padded row */
        return c->axis >= 2 && !c->channels_last;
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
    /* Of two rivals, the later one stays. An option needs only what earlier ones decide on, or a
     * fusion does. */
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
    TensorSet outputs = FORWARD_OUTPUTS & ~(case_has(c, OPT_QUANT_STATIC) ? TENSOR(Y_SCALE) : 0);
    FOR_EACH_TENSOR (tensor, (ALL_TENSORS & ~present) | outputs)
        c->pattern[tensor] = NO_PATTERN;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS) {
        bool is_chosen = c->broadcast[tensor] && (present & BROADCAST_TENSORS & TENSOR(tensor)) &&
                         broadcast_source(tensor) == tensor && tensor != ROW_SCALE;
        if (!is_chosen || c->broadcast[tensor] == TENSORS[tensor].broadcast + 1)
            c->broadcast[tensor] = 0;
    }
}

/* Only y has a dtype of its own, and it is one of codes exactly where there is a quantizer. */
static void tidy_dtypes(Case *c) {
    uint8_t own = c->own_dtype[Y];
    uint32_t fitting = case_has_any(c, QUANTIZERS) ? QUANTIZED_DTYPES : X_DTYPES;
    memset(c->own_dtype, 0, sizeof c->own_dtype);
    if (own && has_bit(fitting, own - 1))
        c->own_dtype[Y] = own;
    else if (case_has_any(c, QUANTIZERS))
        c->own_dtype[Y] = E4M3 + 1;
}

static void tidy_fusions(Case *c) {
    if (!case_has_any(c, COMPUTED_SCALES))
        c->scale_format = SCALE_F32;
    if (!case_has(c, OPT_QUANT_BLOCKS) ||
        c->scale_block == SCALE_FORMATS[c->scale_format].usual_block)
        c->scale_block = 0;
    if (!case_has_any(c, QUANTIZERS) || c->y_limit == DTYPES[c->own_dtype[Y] - 1].largest_code)
        c->y_limit = 0;
    if (!case_has(c, OPT_DROPOUT))
        c->dropout = DEFAULT_DROPOUT;
}

void case_tidy(Case *c) {
    if (!OPS[c->op].by_rows)
        c->axis = 0;
    if (c->op != GROUP_NORM)
        c->groups = 1;
    if (c->tile >= c->shape.dims[0] || case_elements(c) == 0)
        c->tile = 0;
    tidy_options(c);
    tidy_dtypes(c);
    tidy_fusions(c);
    tidy_tensors(c);
    if (!case_has(c, OPT_RUNNING) || case_has(c, OPT_INFERENCE))
        c->momentum = DEFAULT_MOMENTUM;
}
