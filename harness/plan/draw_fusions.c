#include "plan/draw_fusions.h"

#include "base/portable_math.h"
#include "model/case_tensors.h"

/* The usual chance, two that 8 bits hold exactly, and one that leaves short rows all zeros. */
static const double DROPOUTS[] = {DEFAULT_DROPOUT, 0.25, 0.5, 0.8};

static void keep_one(Space *s, Case *c, OptionSet rivals) {
    if (__builtin_popcountll(c->options & rivals) > 1)
        c->options = (c->options & ~rivals) | OPTION(space_pick(s, c->options & rivals));
}

/* Splits the last outer axis in two, or adds axes of 1. A tile keeps its axis whole. */
static void make_two_outer_axes(Space *s, Case *c) {
    static const int64_t MOST_HEADS[] = {2, 3, 4, 8, 12, 32, 56};
    Shape *shape = &c->shape;
    while (c->axis < 2 && shape->rank < NC_MAX_RANK) {
        int at = c->axis++;
        memmove(&shape->dims[at + 1], &shape->dims[at],
                sizeof(int64_t) * (size_t)(shape->rank++ - at));
        shape->dims[at] = 1;
        int64_t heads = MOST_HEADS[space_below(s, COUNT_OF(MOST_HEADS))];
        if (at == 0 || c->tile || !shape->dims[0])
            continue;
        shape->dims[1] = common_divisor(shape->dims[0], heads);
        shape->dims[0] /= shape->dims[1];
    }
}

/* Whether the planner may give the case other axes. */
static bool is_free_shape(const Space *s) {
    const Request *request = s->request;
    return !request->has_axis && (request->draw != DRAW_UNSAID || !request->sweep_count);
}

static uint32_t blocks_that_fit(const FusionChoices *choices, const Case *c) {
    int64_t cols = case_view(c).group_size;
    return choices_scale_blocks(choices, c->scale_format) & (uint32_t)(2 * (cols & -cols) - 1);
}

static void draw_quantizer(Space *s, Case *c) {
    const FusionChoices *choices = &s->subject->choices;
    uint32_t dtypes = choices->y_dtypes & QUANTIZED_DTYPES;
    bool packs = OPS[c->op].by_rows && case_view(c).group_size % 2 == 0;
    if (!packs && dtypes != 1U << E2M1)
        dtypes &= ~(1U << E2M1);
    c->own_dtype[Y] = (uint8_t)(1 + space_pick(s, dtypes));
    c->y_limit = choices->y_limit;
    if (case_has_any(c, COMPUTED_SCALES))
        c->scale_format = (ScaleFormat)space_pick(s, choices_scale_formats(choices));
    uint32_t blocks = blocks_that_fit(choices, c);
    if (case_has(c, OPT_QUANT_BLOCKS) && blocks)
        c->scale_block = INT64_C(1) << space_pick(s, blocks);
    /* Autograd has no gradient for a cast to codes. */
    if (s->subject->traits & HAS_SECOND_ORDER)
        c->options |= OPTION(OPT_FORWARD_ONLY);
}

void draw_fusions(Space *s, Case *c) {
    const FusionChoices *choices = &s->subject->choices;
    if (!case_has_any(c, FUSIONS))
        return;
    keep_one(s, c, ACTIVATIONS);
    keep_one(s, c, GATES);
    keep_one(s, c, QUANTIZERS | OPTION(OPT_OWN_Y_DTYPE));
    if (case_has(c, OPT_OWN_Y_DTYPE)) /* which is no word of an id */
        c->own_dtype[Y] = (uint8_t)(1 + space_pick(s, choices->y_dtypes & X_DTYPES));
    c->options &= ~OPTION(OPT_OWN_Y_DTYPE);
    if (case_has_any(c, QUANTIZERS))
        draw_quantizer(s, c);
    /* On two axes, a sample is a token and a head is a row. */
    bool has_outer_operand =
        case_has_any(c, OPTION(OPT_MODULATE) | OPTION(OPT_PRE_SKIP)) && space_below(s, 4);
    if (OPS[c->op].by_rows && is_free_shape(s) &&
        (has_outer_operand || case_has_any(c, OPTION(OPT_ROW_GROUPS) | OPTION(OPT_HEAD_VIEW))))
        make_two_outer_axes(s, c);
    FOR_EACH_TENSOR (operand, CHOSEN_BROADCASTS & case_tensors(c, 0))
        c->broadcast[operand] = (uint8_t)(1 + space_pick(s, choices_broadcasts(choices, operand)));
    if (!case_has(c, OPT_DROPOUT))
        return;
    c->dropout =
        s->request->for_timing ? DEFAULT_DROPOUT : DROPOUTS[space_below(s, COUNT_OF(DROPOUTS))];
    if (!is_free_shape(s) || case_elements(c) <= s->most_drawn * 3)
        c->tile = 0;
}
