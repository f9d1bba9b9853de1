#include "plan/features.h"

#include "base/portable_math.h"

/* The default, Llama's, BERT's, and two large enough to show in any dtype. */
static const double EPS_LEVELS[] = {DEFAULT_EPS, 1e-6, 1e-12, 1e-3, 0.1};

/* Where a request names no limits: the widest group, and the most elements that are drawn. */
enum { USUAL_MAX_WIDTH = 1 << 16, USUAL_MAX_DRAWN = 1 << 18 };

/* Tiling may make a case this many times as large as what is drawn. A GPU's calls cost less. */
enum { MOST_TILED_ON_HOST = 3, MOST_TILED_ON_GPU = 32 };

/* A subject with more gets a few at a time, and many calls with none. */
enum { FUSIONS_AT_FULL_CHANCE = 3 };

OptionSet level_options(Feature feature, int level) {
    static const Option FIRST_OPTION_OF[F_ADDED] = {
        [F_AFFINE] = OPT_NO_GAMMA,     [F_GRADS] = OPT_NO_DX,
        [F_INFERENCE] = OPT_INFERENCE, [F_ALIGNMENT] = OPT_UNALIGNED,
        [F_IN_PLACE] = OPT_IN_PLACE,   [F_IN_PLACE_GRAD] = OPT_IN_PLACE_GRAD,
        [F_RESIDUAL] = OPT_RESIDUAL,   [F_RMS_BETA] = OPT_RMS_BETA,
        [F_RUNNING] = OPT_RUNNING,     [F_STREAM] = OPT_STREAM,
        [F_GUARD] = OPT_GUARD_START};
    static const Option OF_LAYOUT[LAYOUTS] = {[PADDED_ALIKE] = OPT_PADDED,
                                              [PADDED_APART] = OPT_PADDED,
                                              [ALL_LAST] = OPT_CHANNELS_LAST,
                                              [MIXED_LAYOUTS] = OPT_MIXED_LAYOUTS};
    if (level == 0)
        return 0;
    if (feature >= F_ADDED)
        return OPTION(FIRST_ADDED_OPTION + feature - F_ADDED);
    if (feature == F_LAYOUT)
        return OPTION(OF_LAYOUT[level]);
    if (feature == F_AFFINE || feature == F_GRADS) /* each bit of the level is an option */
        return (OptionSet)level << FIRST_OPTION_OF[feature];
    if (feature == F_RESIDUAL && level == WITH_DSUM)
        return OPTION(OPT_RESIDUAL) | OPTION(OPT_DSUM);
    return OPTION(FIRST_OPTION_OF[feature]);
}

static int level_count(Feature feature) {
    /* F_GRADS lacks the level at which no gradient is wanted. */
    static const int COUNTS[FEATURE_COUNT] = {[F_AFFINE] = 4,
                                              [F_GRADS] = 7,
                                              [F_LAYOUT] = LAYOUTS,
                                              [F_ALIGNMENT] = ALIGNMENTS,
                                              [F_RESIDUAL] = WITH_DSUM + 1};
    return COUNTS[feature] ? COUNTS[feature] : 2;
}

static uint32_t first_levels(int count) {
    return (1U << count) - 1;
}

static uint32_t narrowed(uint32_t all, uint32_t asked) {
    return asked ? all & asked : all;
}

static void open_options(Space *s) {
    uint64_t takes = 0;
    for (Op op = 0; op < OP_COUNT; op++)
        if (has_bit(s->levels[F_OP], op))
            takes |= subject_takes(s->subject, op);
    for (Feature f = FIRST_OPTION; f < FEATURE_COUNT; f++) {
        for (int level = 0; level < level_count(f); level++)
            if (!(option_flags(level_options(f, level)) & ~takes))
                s->levels[f] |= 1U << level;
        /* Even a feature with one level would use up random numbers, and so change every case. */
        if (f >= F_ADDED &&
            (s->levels[f] == PLAIN_LEVEL || OPTIONS[FIRST_ADDED_OPTION + f - F_ADDED].only_chosen))
            s->levels[f] = 0;
    }
    s->feature_count = takes & FUSION_FLAGS ? FEATURE_COUNT : FIRST_FUSION;
    s->fusion_count = __builtin_popcountll(takes & FUSION_FLAGS & ~s->subject->always);
    if (takes & NC_EMPTY)
        s->levels[F_ROWS] |= 1U << ROWS_NONE;
}

void space_open(Space *s, const Subject *subject, const Request *request, uint64_t seed,
                uint64_t stream) {
    int64_t widest = request->max_width ? request->max_width : USUAL_MAX_WIDTH;
    bool gpu = subject->device == NC_CUDA;
    const SizeList *cols = &subject->sizes[COLS_LIST];
    /* Of the widths that every suite must be able to draw, the greatest. */
    int64_t needed = cols->count ? cols->sizes[cols->count - 1] : MAX(subject->cols_multiple, 1);
    *s = (Space){.subject = subject,
                 .request = request,
                 .most_drawn =
                     MAX(request->max_drawn ? request->max_drawn : USUAL_MAX_DRAWN, 4 * needed),
                 .seed = seed,
                 .random = random_start(seed, stream)};
    s->most_elements = s->most_drawn * (gpu ? MOST_TILED_ON_GPU : MOST_TILED_ON_HOST);
    s->levels[F_OP] = narrowed(subject->ops, request->ops);
    s->levels[F_DTYPE] = narrowed(subject->dtypes, request->dtypes);
    /* Seesaw adds nothing to the others where sums are short, so it has fixed cases of its own. */
    s->levels[F_FILL] = request->fills ? request->fills : first_levels(FILL_SEESAW);
    int eps_count = subject_has_own_eps(subject) ? 1 : COUNT_OF(EPS_LEVELS);
    s->levels[F_EPS] = first_levels(request->eps_count ? request->eps_count : eps_count);
    s->levels[F_WIDTH] = first_levels(floor_log2(MAX(widest, needed)) + 1);
    s->levels[F_WIDTH_KIND] = first_levels(KINDS);
    s->levels[F_ROWS] = first_levels(ROWS_NONE);
    s->levels[F_ROWS_KIND] = first_levels(ANY_EVEN + 1);
    s->levels[F_RANK] = first_levels(NC_MAX_RANK + 1) - 1;
    s->levels[F_SPLIT] = first_levels(2);
    open_options(s);
}

double space_eps(const Space *s, int level) {
    if (s->request->eps_count)
        return s->request->eps[level];
    return subject_has_own_eps(s->subject) ? s->subject->eps : EPS_LEVELS[level];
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

int space_pick(Space *s, uint64_t set) {
    for (int64_t skip = space_below(s, __builtin_popcountll(set)); skip > 0; skip--)
        set &= set - 1;
    return set ? __builtin_ctzll(set) : 0;
}

void levels_draw(Space *s, Levels *levels, int percent) {
    for (Feature f = 0; f < FEATURE_COUNT; f++) {
        if (levels->of[f] != ANY)
            continue;
        uint32_t set = s->levels[f];
        if (!set) {
            levels->of[f] = 0;
            continue;
        }
        int64_t rarity = f >= FIRST_FUSION ? MAX(s->fusion_count / FUSIONS_AT_FULL_CHANCE, 1) : 1;
        if (f >= FIRST_OPTION)
            set &= space_below(s, 100 * rarity) < percent ? ~PLAIN_LEVEL : PLAIN_LEVEL;
        if (f == F_RANK && space_below(s, 4))
            set &= 1 << 2 | 1 << 3 | 1 << 4; /* three times in four, what models use */
        if (f == F_EPS && space_below(s, 4) == 0)
            set = PLAIN_LEVEL;
        levels->of[f] = (uint8_t)space_pick(s, set);
    }
}
