#include "model/fusion_choices.h"

#include <inttypes.h>

#include "model/case_tensors.h"

const char *const BROADCAST_FIELDS[TENSOR_COUNT] = {[MOD_SCALE] = "mod_broadcast",
                                                    [PRE_SCALE] = "pre_scale_broadcast",
                                                    [PRE_BIAS] = "pre_bias_broadcast",
                                                    [PRE_SKIP] = "pre_skip_broadcast"};

FusionChoices choices_of(const nc_subject *subject) {
    return (FusionChoices){subject->y_dtype,
                           subject->scale_format,
                           subject->scale_block,
                           {[MOD_SCALE] = subject->mod_broadcast,
                            [PRE_SCALE] = subject->pre_scale_broadcast,
                            [PRE_BIAS] = subject->pre_bias_broadcast,
                            [PRE_SKIP] = subject->pre_skip_broadcast},
                           subject->y_limit};
}

uint32_t choices_scale_formats(const FusionChoices *choices) {
    return choices->scale_formats ? choices->scale_formats : 1U << SCALE_F32;
}

uint32_t choices_scale_blocks(const FusionChoices *choices, ScaleFormat format) {
    return choices->scale_blocks ? choices->scale_blocks
                                 : (uint32_t)SCALE_FORMATS[format].usual_block;
}

uint32_t choices_broadcasts(const FusionChoices *choices, TensorId operand) {
    uint32_t declared = choices->broadcasts[operand];
    return declared ? declared : 1U << TENSORS[operand].broadcast;
}

static bool validate_y_dtypes(const FusionChoices *choices, uint64_t flags, Error *error) {
    uint64_t quantizers = flags & option_flags(QUANTIZERS);
    uint32_t codes = choices->y_dtypes & QUANTIZED_DTYPES;
    if (choices->y_dtypes & ~(X_DTYPES | QUANTIZED_DTYPES))
        return FAIL(error, "`y_dtype` is %#x; set it to dtypes such as NC_E4M3", choices->y_dtypes);
    if (quantizers && !codes)
        return FAIL(error, "%s needs the dtype of its codes; set `y_dtype`, to e4m3 or int8 say",
                    flag_name(quantizers));
    if (codes && !quantizers)
        return FAIL(
            error,
            "a y in %s needs a scale; declare NC_QUANT_STATIC, NC_QUANT_ROWS or NC_QUANT_BLOCKS",
            DTYPES[__builtin_ctz(codes)].name);
    if ((flags & NC_OWN_Y_DTYPE) && !(choices->y_dtypes & X_DTYPES))
        return FAIL(error, "NC_OWN_Y_DTYPE needs that dtype; set `y_dtype`, to f32 say");
    if (choices->y_limit != 0 && !codes)
        return FAIL(error, "`y_limit` is for a quantized y; leave it out");
    for (; codes; codes &= codes - 1) {
        const DtypeInfo *format = &DTYPES[__builtin_ctz(codes)];
        if (!(choices->y_limit >= 0 && choices->y_limit <= format->largest_code))
            return FAIL(error, "`y_limit` is %g; %s goes up to %g", choices->y_limit, format->name,
                        format->largest_code);
    }
    return true;
}

bool choices_validate(const FusionChoices *choices, uint64_t flags, Error *error) {
    enum { LEAST_BLOCK = 2, MOST_BLOCK = 1 << 16 };
    if (choices->scale_formats >> SCALE_FORMAT_COUNT)
        return FAIL(error, "`scale_format` is %#x; set it to formats such as NC_SCALE_E8M0",
                    choices->scale_formats);
    if (choices->scale_formats && !(flags & option_flags(COMPUTED_SCALES)))
        return FAIL(error, "`scale_format` is for scales that the kernel computes; declare "
                           "NC_QUANT_ROWS or NC_QUANT_BLOCKS");
    if (choices->scale_blocks && !(flags & NC_QUANT_BLOCKS))
        return FAIL(error, "`scale_block` needs NC_QUANT_BLOCKS; declare it");
    if (choices->scale_blocks & ~(2U * MOST_BLOCK - LEAST_BLOCK))
        return FAIL(error,
                    "`scale_block` is %u; use powers of two from 2 to 65536, such as 64 | 128",
                    choices->scale_blocks);
    FOR_EACH_TENSOR (operand, CHOSEN_BROADCASTS)
        if (choices->broadcasts[operand] >> BROADCAST_COUNT)
            return FAIL(error, "`%s` is %#x; set it to shapes such as NC_BY_TOKEN",
                        BROADCAST_FIELDS[operand], choices->broadcasts[operand]);
    return validate_y_dtypes(choices, flags, error);
}

bool choices_admit(const FusionChoices *choices, const Case *c, Error *why) {
    Dtype y_dtype = tensor_dtype(c, 0, Y);
    if (c->own_dtype[Y] && !has_bit(choices->y_dtypes, y_dtype))
        return FAIL(why, "it has no y in %s", DTYPES[y_dtype].name);
    if (!case_has_any(c, FUSIONS))
        return true;
    double limit = choices->y_limit != 0 ? choices->y_limit : DTYPES[y_dtype].largest_code;
    if (case_has_any(c, QUANTIZERS) && case_y_limit(c) != limit)
        return FAIL(why, "its largest code is %g", limit);
    if (case_has_any(c, COMPUTED_SCALES) &&
        !has_bit(choices_scale_formats(choices), c->scale_format))
        return FAIL(why, "it has no %s scales", SCALE_FORMAT_NAMES[c->scale_format]);
    int64_t block = case_scale_block(c);
    if (case_has(c, OPT_QUANT_BLOCKS) &&
        ((block & (block - 1)) || !(choices_scale_blocks(choices, c->scale_format) & block)))
        return FAIL(why, "it has no blocks of %" PRId64, block);
    FOR_EACH_TENSOR (operand, CHOSEN_BROADCASTS & case_tensors(c, 0))
        if (!has_bit(choices_broadcasts(choices, operand), tensor_broadcast(c, operand)))
            return FAIL(why, "it takes no %s by %s", TENSOR_NAMES[operand],
                        BROADCAST_NAMES[tensor_broadcast(c, operand)]);
    return true;
}

int64_t choices_width_multiple(const FusionChoices *choices, uint64_t always) {
    uint64_t quantizers = always & option_flags(QUANTIZERS);
    if (quantizers != NC_QUANT_BLOCKS)
        return quantizers && (choices->y_dtypes & QUANTIZED_DTYPES) == 1U << E2M1 ? 2 : 1;
    uint32_t blocks = 0;
    for (ScaleFormat format = 0; format < SCALE_FORMAT_COUNT; format++)
        if (has_bit(choices_scale_formats(choices), format))
            blocks |= choices_scale_blocks(choices, format);
    return MAX(blocks & -blocks, 1);
}

static void append_set(LongText *text, const char *field, uint32_t set, const char *const *names) {
    if (set)
        list_append(text, field);
    for (; set; set &= set - 1)
        if (names)
            APPEND(text->text, " %s", names[__builtin_ctz(set)]);
        else
            APPEND(text->text, " %u", set & -set);
}

LongText choices_text(const FusionChoices *choices) {
    const char *dtype_names[DTYPE_COUNT];
    LongText text = {""};
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        dtype_names[dtype] = DTYPES[dtype].name;
    append_set(&text, "y_dtype", choices->y_dtypes, dtype_names);
    append_set(&text, "scale_format", choices->scale_formats, SCALE_FORMAT_NAMES);
    append_set(&text, "scale_block", choices->scale_blocks, NULL);
    FOR_EACH_TENSOR (operand, CHOSEN_BROADCASTS)
        append_set(&text, BROADCAST_FIELDS[operand], choices->broadcasts[operand], BROADCAST_NAMES);
    if (choices->y_limit != 0)
        list_append(&text, short_text("y_limit %g", choices->y_limit).text);
    return text;
}
