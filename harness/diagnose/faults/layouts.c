#include "diagnose/faults/layouts.h"

#include "model/strided_copy.h"

static const struct {
    const char *text;
    TensorSet misread;
    TensorId like; /* whose layout they are taken to have; NO_TENSOR for contiguous */
} FORMS[] = {
    {"channels-last tensors walked as if they were contiguous", X_SHAPED_TENSORS, NO_TENSOR},
    {"every tensor walked in x's layout", X_SHAPED_TENSORS, X},
    {"every tensor walked in dy's layout", X_SHAPED_TENSORS, DY},
    {"y walked in x's layout", TENSOR(Y), X},
    {"dy walked in x's layout", TENSOR(DY), X},
    {"dx walked in x's layout", TENSOR(DX), X},
    {"y walked as if it were contiguous", TENSOR(Y), NO_TENSOR},
    {"dy walked as if it were contiguous", TENSOR(DY), NO_TENSOR},
    {"dx walked as if it were contiguous", TENSOR(DX), NO_TENSOR},
    {"x walked as if it were contiguous", TENSOR(X), NO_TENSOR}};

/* Gives `values` what the tensor's memory holds when it is walked in the assumed layout. */
static void reinterpret(Trial *trial, TensorId tensor, const Case *assumed, Values *values) {
    const CaseData *data = trial->seen->data;
    nc_tensor actual = tensor_layout(&data->block, data->conventions, tensor);
    nc_tensor walked = tensor_layout(assumed, data->conventions, tensor);
    void *memory = pool_take(&trial->pool, 1, values_bytes(values));
    void *seen = pool_take(&trial->pool, 1, values_bytes(values));
    if (!values->data || !memory || !seen)
        return;
    strided_scatter(&actual, DTYPES[values->dtype].size, values->data, memory);
    strided_gather(&walked, DTYPES[values->dtype].size, memory, seen);
    values->data = seen;
}

static bool misread_layout(Trial *trial) {
    Case assumed = trial->seen->data->block;
    TensorSet actual = assumed.channels_last;
    assumed.channels_last &= ~FORMS[trial->form].misread;
    if (actual & TENSOR(FORMS[trial->form].like))
        assumed.channels_last |= FORMS[trial->form].misread;
    TensorSet changed = (assumed.channels_last ^ actual) & trial->seen->data->tensors;
    FOR_EACH_TENSOR (tensor, changed) {
        reinterpret(trial, tensor, &assumed, &trial->computation.inputs.of[tensor]);
        reinterpret(trial, tensor, &assumed, &trial->got.of[tensor]);
    }
    return changed;
}

static Text describe_layout(Hypothesis hypothesis, double fitted) {
    (void)fitted;
    return short_text("%s", FORMS[hypothesis.form].text);
}

const FaultKind LAYOUT_IGNORED = {CAUSE_LAYOUT_IGNORED,      ALL_OUTPUTS,
                                  .forms = COUNT_OF(FORMS),  .describe = describe_layout,
                                  .prepare = misread_layout, .at.statistics = keep_given_statistics,
                                  .moves_outputs = true};
