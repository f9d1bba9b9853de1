#include "plan/features.h"

#include "model/case_tensors.h"

/* The default, Llama's, BERT's, and two large enough to show in any dtype. */
static const double EPS_LEVELS[] = {DEFAULT_EPS, 1e-6, 1e-12, 1e-3, 0.1};
static const double MOMENTA[] = {DEFAULT_MOMENTUM, 0.01, 0.75, 1};

static uint32_t first_levels(int count) {
    return (1U << count) - 1;
}

static uint32_t narrowed(uint32_t all, uint32_t asked) {
    return asked ? all & asked : all;
}

static uint64_t taken_by_any_op(const Space *s) {
    uint64_t takes = 0;
    for (Op op = 0; op < OP_COUNT; op++)
        takes |= s->levels[F_OP] >> op & 1 ? subject_takes(s->subject, op) : 0;
    return takes;
}

static void open_options(Space *s) {
    static const struct {
        Feature feature;
        uint32_t levels;
        uint64_t flag;
    } NEEDS[] = {{F_AFFINE, 0xe, NC_OPTIONAL_AFFINE},
                 {F_GRADS, 0x7e, NC_OPTIONAL_GRADS},
                 {F_INFERENCE, 2, NC_INFERENCE},
                 {F_LAYOUT, 1 << PADDED_ALIKE | 1 << PADDED_APART, NC_STRIDED},
                 {F_LAYOUT, 1 << ALL_LAST, NC_CHANNELS_LAST},
                 {F_LAYOUT, 1 << MIXED_LAYOUTS, NC_MIXED_LAYOUTS},
                 {F_ALIGNMENT, (1 << ALIGNMENTS) - 2, NC_UNALIGNED},
                 {F_IN_PLACE, 2, NC_IN_PLACE},
                 {F_IN_PLACE_GRAD, 2, NC_IN_PLACE_GRAD},
                 {F_RESIDUAL, 6, NC_RESIDUAL},
                 {F_RMS_BETA, 2, NC_RMS_BETA},
                 {F_RUNNING, 2, NC_RUNNING_STATS},
                 {F_STREAM, 2, NC_STREAMS},
                 {F_ROWS, 1 << ROWS_NONE, NC_EMPTY}};
    uint64_t takes = taken_by_any_op(s);
    for (Feature f = FIRST_OPTION; f < FEATURE_COUNT; f++)
        s->levels[f] = f == F_GUARD ? 3 : 1;
    for (int i = 0; i < COUNT_OF(NEEDS); i++)
        s->levels[NEEDS[i].feature] |= takes & NEEDS[i].flag ? NEEDS[i].levels : 0;
}

void space_open(Space *s, const Subject *subject, const Request *request, uint64_t seed,
                uint64_t stream) {
    int64_t widest = request->max_width ? request->max_width : 1 << 16;
    bool gpu = subject->device == NC_CUDA;
    int64_t narrowest = MAX(subject->cols_multiple, 1);
    *s =
        (Space){.subject = subject,
                .request = request,
                .most_drawn = MAX(request->max_drawn ? request->max_drawn : 1 << 18, 4 * narrowest),
                .seed = seed,
                .random = random_start(seed, stream)};
    s->most_elements = s->most_drawn * (gpu ? 32 : 3);
    s->levels[F_OP] = narrowed(subject->ops, request->ops);
    s->levels[F_DTYPE] = narrowed(subject->dtypes, request->dtypes);
    /* Seesaw adds nothing to the others where sums are short, so it has landmarks of its own. */
    s->levels[F_FILL] = request->fills ? request->fills : first_levels(FILL_SEESAW);
    s->levels[F_EPS] = first_levels(request->eps_count  ? request->eps_count
                                    : subject->eps != 0 ? 1
                                                        : COUNT_OF(EPS_LEVELS));
    s->levels[F_WIDTH] = first_levels(64 - __builtin_clzll(MAX(widest, narrowest)));
    s->levels[F_WIDTH_KIND] = first_levels(KINDS);
    s->levels[F_ROWS] = first_levels(ROWS_NONE);
    s->levels[F_ROWS_KIND] = first_levels(ANY_EVEN + 1);
    s->levels[F_RANK] = first_levels(NC_MAX_RANK + 1) - 1;
    s->levels[F_SPLIT] = first_levels(2);
    open_options(s);
}

int64_t space_below(Space *s, int64_t bound) {
    return random_below(&s->random, (uint32_t)MIN(MAX(bound, 1), UINT32_MAX));
}

Levels levels_any(void) {
    Levels levels;
    memset(&levels, ANY, sizeof levels);
    return levels;
}

Levels levels_plain(void) {
    Levels levels = levels_any();
    memset(&levels.of[FIRST_OPTION], 0, FEATURE_COUNT - FIRST_OPTION);
    return levels;
}

static int one_of(Space *s, uint32_t set) {
    for (int64_t skip = space_below(s, __builtin_popcount(set)); skip > 0; skip--)
        set &= set - 1;
    return set ? __builtin_ctz(set) : 0;
}

void levels_draw(Space *s, Levels *levels, int percent) {
    for (Feature f = 0; f < FEATURE_COUNT; f++) {
        if (levels->of[f] != ANY)
            continue;
        uint32_t set = s->levels[f];
        if (f >= FIRST_OPTION)
            set &= space_below(s, 100) < percent ? ~1U : 1U;
        if (f == F_RANK && space_below(s, 4))
            set &= 1 << 2 | 1 << 3 | 1 << 4; /* what models use */
        if (f == F_EPS && space_below(s, 4) == 0)
            set = 1;
        levels->of[f] = (uint8_t)one_of(s, set);
    }
}

/* Turns on the options that the subject always has, and off those that it does not take here. */
static void fit_levels(Space *s, Levels *levels, Op op) {
    static const uint64_t FLAGS[FEATURE_COUNT] = {
        [F_AFFINE] = NC_OPTIONAL_AFFINE, [F_GRADS] = NC_OPTIONAL_GRADS,
        [F_INFERENCE] = NC_INFERENCE,    [F_ALIGNMENT] = NC_UNALIGNED,
        [F_IN_PLACE] = NC_IN_PLACE,      [F_IN_PLACE_GRAD] = NC_IN_PLACE_GRAD,
        [F_RESIDUAL] = NC_RESIDUAL,      [F_RMS_BETA] = NC_RMS_BETA,
        [F_RUNNING] = NC_RUNNING_STATS,  [F_STREAM] = NC_STREAMS};
    static const uint64_t LAYOUT_FLAGS[LAYOUTS] = {0, NC_STRIDED, NC_STRIDED, NC_CHANNELS_LAST,
                                                   NC_MIXED_LAYOUTS};
    uint64_t takes = subject_takes(s->subject, op);
    uint64_t always = s->subject->always & takes;
    uint8_t *of = levels->of;
    for (Feature f = FIRST_OPTION; f < FEATURE_COUNT; f++) {
        if (FLAGS[f] & ~takes)
            of[f] = 0;
        else if ((FLAGS[f] & always) && !of[f] && f != F_AFFINE && f != F_GRADS)
            of[f] = (uint8_t)one_of(s, s->levels[f] & ~1U);
    }
    if (LAYOUT_FLAGS[of[F_LAYOUT]] & ~takes)
        of[F_LAYOUT] = DENSE;
    if (of[F_LAYOUT] == DENSE && (always & NC_CHANNELS_LAST))
        of[F_LAYOUT] = ALL_LAST;
    if (of[F_LAYOUT] == DENSE && (takes & NC_STRIDED) &&
        ((always & NC_STRIDED) || of[F_ALIGNMENT] == ODD_STRIDES))
        of[F_LAYOUT] = (uint8_t)(PADDED_ALIKE + space_below(s, 2));
    if (s->subject->conventions & NC_NO_AFFINE)
        of[F_AFFINE] = 3;
    if ((s->subject->conventions & NC_NO_BETA) && OPS[op].centered)
        of[F_AFFINE] |= 2;
}

/* The option bits that each feature's level stands for. */
static const unsigned OPTION_OF[FEATURE_COUNT] = {[F_AFFINE] = OPT_NO_GAMMA,
                                                  [F_GRADS] = OPT_NO_DX,
                                                  [F_INFERENCE] = OPT_INFERENCE,
                                                  [F_IN_PLACE] = OPT_IN_PLACE,
                                                  [F_IN_PLACE_GRAD] = OPT_IN_PLACE_GRAD,
                                                  [F_RESIDUAL] = OPT_RESIDUAL,
                                                  [F_RMS_BETA] = OPT_RMS_BETA,
                                                  [F_RUNNING] = OPT_RUNNING,
                                                  [F_STREAM] = OPT_STREAM,
                                                  [F_GUARD] = OPT_GUARD_START};

static unsigned options_for(Feature f, unsigned level) {
    return OPTION_OF[f] * (f == F_RESIDUAL && level == 2 ? 3 : level);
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

static void draw_layout(Space *s, const Levels *levels, Case *c) {
    int layout = levels->of[F_LAYOUT];
    int alignment = levels->of[F_ALIGNMENT];
    TensorSet seen = tensors_seen(s, c);
    int step = alignment == ODD_STRIDES ? 1 : (int)(16 / DTYPES[c->dtype].size);
    int64_t alike = 1 + 2 * space_below(s, 3);
    if (layout == PADDED_ALIKE || layout == PADDED_APART) {
        FOR_EACH_TENSOR (tensor, X_SHAPED_TENSORS)
            c->pad[tensor] = (uint8_t)(step * (layout == PADDED_ALIKE ? alike : space_below(s, 4)));
        c->pad[one_of(s, seen & X_SHAPED_TENSORS)] = (uint8_t)(step * alike);
    }
    if (layout == ALL_LAST)
        c->channels_last = X_SHAPED_TENSORS;
    if (layout == MIXED_LAYOUTS) {
        TensorSet one = TENSOR(one_of(s, seen & OWN_LAYOUT_TENSORS));
        c->channels_last = (TensorSet)(space_below(s, 2) ? one : OWN_LAYOUT_TENSORS & ~one);
        c->channels_last ^= space_below(s, 3) ? 0 : TENSOR(one_of(s, OWN_LAYOUT_TENSORS & ~one));
    }
    if (alignment == ALL_UNALIGNED || (alignment == ODD_STRIDES && !case_padded(c)))
        c->unaligned = ALL_TENSORS;
    if (alignment == ONE_UNALIGNED)
        c->unaligned = TENSOR(one_of(s, seen));
}

/* Whether every correct kernel can be expected to pass, where the user has not asked for it. */
static bool is_fair(Space *s, const Case *c) {
    /* Past the longest chain that the budget pays for, these round one way at every addition. */
    bool leans = c->fill == FILL_PLATEAU || c->fill == FILL_CONSTANT ||
                 (c->fill == FILL_OFFSET && c->dtype == F32) ||
                 (c->fill == FILL_TINY && c->dtype == F16 && c->eps < 1e-9); /* a few subnormals */
    if (leans && !s->request->fills && case_view(c).group_size > 16384 + 1)
        return FAIL(&s->rejected, "its groups are too long for this fill");
    /* rstd can reach 1 / sqrt(eps), which a kernel that declares it may keep in f16. */
    bool narrow = c->dtype == F16 && (s->subject->conventions & NC_NARROW_INTERMEDIATES);
    return !narrow || c->eps >= 1e-6 || s->request->eps_count || s->subject->eps != 0;
}

bool draw_data(Space *s, const Levels *levels, Case *c) {
    const Request *request = s->request;
    const uint8_t *of = levels->of;
    c->fill = of[F_FILL];
    c->seed = s->seed;
    c->eps = request->eps_count     ? request->eps[of[F_EPS]]
             : s->subject->eps != 0 ? s->subject->eps
                                    : EPS_LEVELS[of[F_EPS]];
    return subject_admits(s->subject, c, &s->rejected) && is_fair(s, c);
}

bool draw_call(Space *s, Levels *levels, Case *c) {
    uint8_t *of = levels->of;
    fit_levels(s, levels, c->op);
    c->momentum = MOMENTA[space_below(s, COUNT_OF(MOMENTA))];
    for (Feature f = FIRST_OPTION; f < FEATURE_COUNT; f++)
        c->options |= options_for(f, of[f]);
    draw_layout(s, levels, c);
    case_tidy(c);

    for (Feature f = FIRST_OPTION; f < FEATURE_COUNT; f++)
        if (options_for(f, of[f]) & ~c->options)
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
    return view.elements + 8 * view.groups + case_elements(c) / 4;
}
