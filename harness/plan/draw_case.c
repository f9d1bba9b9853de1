

#include "plan/draw_case.h"

#include "model/case_tensors.h"
#include "model/editions.h"
#include "model/tidy_case.h"
#include "oracle/rounding.h"
#include "plan/draw_fusions.h"

static const double MOMENTA[] = {DEFAULT_MOMENTUM, 0.01, 0.75, 1};

/* Turns on the options that the subject always has, and off those that it does not take here. */
static void fit_levels(Space *s, Levels *levels, Op op) {
    uint64_t takes = subject_takes(s->subject, op);
    uint64_t always = subject_always(s->subject) & takes & ~CHOICE_FLAGS;
    uint8_t *of = levels->of;
    for (Feature f = FIRST_OPTION; f < s->feature_count; f++) {
        uint64_t flags = option_flags(level_options(f, MAX(of[f], 1)));
        if (flags & ~takes)
            of[f] = 0;
        else if ((flags & always) && !of[f] && f != F_LAYOUT)
            of[f] = (uint8_t)space_pick(s, s->levels[f] & ~PLAIN_LEVEL);
    }
    if (of[F_LAYOUT] == DENSE && (always & NC_CHANNELS_LAST))
        of[F_LAYOUT] = ALL_LAST;
    if (of[F_LAYOUT] == DENSE && (takes & NC_STRIDED) &&
        ((always & NC_STRIDED) || of[F_ALIGNMENT] == ODD_STRIDES))
        of[F_LAYOUT] = (uint8_t)(PADDED_ALIKE + space_below(s, 2));
    if (s->subject->conventions & NC_NO_AFFINE)
        of[F_AFFINE] = NO_GAMMA_LEVEL | NO_BETA_LEVEL;
    if ((s->subject->conventions & NC_NO_BETA) && op_is(op, OPS_WITH_BETA))
        of[F_AFFINE] |= NO_BETA_LEVEL;
}

/* Layout and alignment are held as strides and sets of tensors, and not among a case's options. */
static OptionSet options_for(Feature f, int level) {
    return f == F_LAYOUT || f == F_ALIGNMENT ? 0 : level_options(f, level);
}

/* The tensors that the subject will really be given. */
static TensorSet tensors_seen(const Space *s, const Case *c) {
    TensorSet tensors = 0;
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        Access access = case_access(c, s->subject->conventions, d);
        tensors |= s->subject->has[d] && access.writes ? access.reads | access.writes : 0;
    }
    return tensors;
}

/* The fewest elements that keep the rows of all these tensors 16-byte aligned. */
static int aligned_step(const Case *c, TensorSet tensors) {
    size_t narrowest = DTYPES[c->dtype].size;
    FOR_EACH_TENSOR (tensor, tensors & X_SHAPED_TENSORS)
        narrowest = MIN(narrowest, tensor_element_size(c, 0, tensor));
    return (int)(16 / narrowest);
}

static void draw_layout(Space *s, const Levels *levels, Case *c) {
    int layout = levels->of[F_LAYOUT];
    int alignment = levels->of[F_ALIGNMENT];
    TensorSet seen = tensors_seen(s, c);
    int64_t alike = 1 + 2 * space_below(s, 3);
    if (layout == PADDED_ALIKE || layout == PADDED_APART) {
        int step = alignment == ODD_STRIDES ? 1 : aligned_step(c, seen);
        FOR_EACH_TENSOR (tensor, X_SHAPED_TENSORS & (FIRST_EDITION_TENSORS | seen))
            c->pad[tensor] = (int32_t)(step * (layout == PADDED_ALIKE ? alike : space_below(s, 4)));
        c->pad[space_pick(s, seen & X_SHAPED_TENSORS)] = (int32_t)(step * alike);
    }
    if (layout == ALL_LAST)
        c->channels_last = X_SHAPED_TENSORS;
    if (layout == MIXED_LAYOUTS) {
        TensorSet one = TENSOR(space_pick(s, seen & OWN_LAYOUT_TENSORS));
        c->channels_last = space_below(s, 2) ? one : OWN_LAYOUT_TENSORS & ~one;
        if (space_below(s, 3) == 0)
            c->channels_last ^= TENSOR(space_pick(s, OWN_LAYOUT_TENSORS & ~one));
    }
    if (alignment == ALL_UNALIGNED || (alignment == ODD_STRIDES && !case_padded(c)))
        c->unaligned = ALL_TENSORS;
    if (alignment == ONE_UNALIGNED)
        c->unaligned = TENSOR(space_pick(s, seen));
}

/* Below this eps, the tiny fill leaves f16 with a few subnormal values. */
static const double EPS_OF_FEW_VALUES = 1e-9;

/* Whether every correct kernel can be expected to pass, where the user has not asked for it. */
static bool is_fair(Space *s, const Case *c) {
    /* Past the longest chain that the budget pays for, these round one way at every addition. */
    double tiny_square = c->eps / (OPS[c->op].undivided ? (double)case_view(c).group_size : 1);
    if (c->op == L2_NORM && (s->subject->conventions & NC_EPS_AS_FLOOR))
        tiny_square *= c->eps;
    /* Beside its offset, bf16 leaves z some 25 values. The first edition's cases cannot change. */
    bool has_few_values = c->dtype == BF16 && s->edition >= SECOND_EDITION;
    bool leans = c->fill == FILL_PLATEAU || c->fill == FILL_CONSTANT ||
                 (c->fill == FILL_OFFSET && (c->dtype == F32 || has_few_values)) ||
                 (c->fill == FILL_TINY && c->dtype == F16 && tiny_square < EPS_OF_FEW_VALUES);
    if (leans && !s->request->fills && case_view(c).group_size > LONGEST_CHAIN + 1)
        return FAIL(&s->rejected, "its groups are too long for this fill");

    /* With a factor or a term more, these values leave f16 before they reach the norm. */
    if (c->fill == FILL_VAST && c->dtype == F16 && !s->request->fills &&
        case_has_any(c, BEFORE_RESIDUAL | OPTION(OPT_GATE_BEFORE)))
        return FAIL(&s->rejected, "its sum would overflow f16");

    bool narrow = c->dtype == F16 && (s->subject->conventions & NC_NARROW_INTERMEDIATES);
    return !narrow || c->eps >= LEAST_EPS_IN_F16 || s->request->eps_count ||
           subject_has_own_eps(s->subject);
}

bool draw_data(Space *s, const Levels *levels, Case *c) {
    c->fill = levels->of[F_FILL];
    c->seed = s->seed;
    c->eps = space_eps(s, levels->of[F_EPS]);
    return subject_admits(s->subject, c, &s->rejected) && is_fair(s, c);
}

bool draw_call(Space *s, Levels *levels, Case *c) {
    uint8_t *of = levels->of;
    fit_levels(s, levels, c->op);
    c->momentum = MOMENTA[space_below(s, COUNT_OF(MOMENTA))];
    if (s->subject->traits & HAS_OWN_MOMENTUM)
        c->momentum = s->subject->momentum;
    for (Feature f = FIRST_OPTION; f < s->feature_count; f++)
        c->options |= options_for(f, of[f]);
    draw_fusions(s, c);
    draw_layout(s, levels, c);
    case_tidy(c);

    OptionSet options = case_all_options(c);
    for (Feature f = FIRST_OPTION; f < s->feature_count; f++)
        if (options_for(f, of[f]) & ~options)
            of[f] = 0;
    if (!case_padded(c) && !c->channels_last)
        of[F_LAYOUT] = DENSE;
    if (of[F_LAYOUT] == MIXED_LAYOUTS && !(case_needs(c) & NC_MIXED_LAYOUTS))
        of[F_LAYOUT] = ALL_LAST;
    if (of[F_ALIGNMENT] == ODD_STRIDES && !case_padded(c))
        of[F_ALIGNMENT] = c->unaligned ? ALL_UNALIGNED : ALIGNED;
    return case_validate(c, &s->rejected) && draw_data(s, levels, c);
}

bool draw_case(Space *s, Levels *levels, Case *c) {
    *c = case_plain(levels->of[F_OP], levels->of[F_DTYPE], &(Shape){.rank = 1});
    return draw_shape(s, levels, c) && draw_call(s, levels, c);
}

int64_t case_cost(const Case *c) {
    Case block = case_block(c);
    View view = case_view(&block);
    /* A group has a fixed cost, and a tiled element is only copied and compared. */
    enum { COST_OF_GROUP = 8, TILED_PER_DRAWN = 4 };
    return view.elements + COST_OF_GROUP * view.groups + case_elements(c) / TILED_PER_DRAWN;
}
