#include "model/tensors.h"

#include "base/parse.h"

const OpInfo OPS[OP_COUNT] = {
    {"layer_norm", 1, .by_rows = true, .centered = true},
    {"rms_norm", 1, .by_rows = true},
    {"group_norm", 2, .centered = true},
    {"instance_norm", 3, .centered = true, .may_run = true},
    {"batch_norm", 2, .centered = true, .across_batch = true, .may_run = true},
};

const char *const FILL_NAMES[FILL_COUNT + 1] = {"normal",  "varied", "offset",   "plateau",
                                                "tiny",    "large",  "constant", "tail",
                                                "impulse", "vast",   "seesaw",   "given"};

const char *const TENSOR_NAMES[TENSOR_COUNT] = {
    "x",           "residual", "gamma", "beta", "y",      "sum",  "mean", "rstd", "running_mean",
    "running_var", "dy",       "dsum",  "dx",   "dgamma", "dbeta"};

const char *const DIRECTION_NAMES[DIRECTION_COUNT] = {"forward", "backward"};

bool op_parse(const char *text, Op *op, Error *error) {
    const char *names[OP_COUNT];
    for (Op each = 0; each < OP_COUNT; each++)
        names[each] = OPS[each].name;
    int index = 0;
    bool known = parse_name(text, "op", names, OP_COUNT, &index, error);
    *op = (Op)index;
    return known;
}

bool fill_parse(const char *text, Fill *fill, Error *error) {
    int index = 0;
    bool known = parse_name(text, "fill", FILL_NAMES, FILL_COUNT, &index, error);
    *fill = (Fill)index;
    return known;
}

Text tensors_text(TensorSet tensors, const char *separator) {
    Text word = {""};
    FOR_EACH_TENSOR (tensor, tensors)
        APPEND(word.text, "%s%s", *word.text ? separator : "", TENSOR_NAMES[tensor]);
    return word;
}
