#include "plan/hostile_values.h"

#include "base/portable_math.h"
#include "model/case_id.h"
#include "model/case_tensors.h"
#include "model/patterns.h"

#define PATTERN(name) (1U << PATTERN_##name)
#define NOT_FINITE (PATTERN(NAN) | PATTERN(INF))
#define SCALES (PATTERN(LARGE) | PATTERN(SMALL) | PATTERN(MIXED) | PATTERN(OUTLIER))
#define ZEROS (PATTERN(ZERO) | PATTERN(SOME_ZERO))

/* What each tensor is given. Fills already make x large, and a variance has no sign. */
static const uint32_t PATTERNS_OF[TENSOR_COUNT] = {
    [X] = ZEROS | PATTERN(POSITIVE) | PATTERN(RAMP) | PATTERN(NEGATIVE) |
          (SCALES & ~PATTERN(LARGE)) | NOT_FINITE | PATTERN(MINUS_INF),
    [RESIDUAL] = ZEROS | PATTERN(NORMAL) | SCALES | NOT_FINITE,
    [GAMMA] = ZEROS | PATTERN(ONE) | PATTERN(NEGATIVE) | PATTERN(NORMAL) | SCALES | NOT_FINITE,
    [BETA] = ZEROS | PATTERN(NEGATIVE) | PATTERN(LARGE) | PATTERN(SMALL) | NOT_FINITE,
    [RUNNING_MEAN] = ZEROS | PATTERN(LARGE) | NOT_FINITE,
    [RUNNING_VAR] =
        ZEROS | PATTERN(SUBNORMAL) | PATTERN(ONE) | PATTERN(LARGE) | PATTERN(SMALL) | NOT_FINITE,
    [DY] = ZEROS | PATTERN(RAMP) | PATTERN(ONE) | PATTERN(NEGATIVE) | SCALES | NOT_FINITE |
           PATTERN(MINUS_INF),
    [DSUM] = ZEROS | PATTERN(LARGE) | PATTERN(SMALL) | NOT_FINITE,
    /* What a += starts from. */
    [DX] = PATTERN(ZERO) | PATTERN(LARGE) | PATTERN(INF),
    [DGAMMA] = PATTERN(ZERO) | PATTERN(LARGE) | PATTERN(INF),
    [DBETA] = PATTERN(ZERO) | PATTERN(LARGE) | PATTERN(INF)};

/* The ends of the scalars' ranges, and values that are hostile only together. */
typedef struct {
    const char *call; /* in the words of an id */
    TensorId needs;
    Fill fill;
    bool sets_eps, not_in_f16;
    bool even_if_narrow; /* which excuses no NaN on data that every step of a job has */
} Special;

static const Special SPECIALS[] = {
    {"eps=0/values=x:small", X, FILL_NORMAL, .sets_eps = true},
    {"eps=1e-20", X, FILL_TINY, .sets_eps = true, .not_in_f16 = true},
    {"eps=1e-30/forward-only/values=x:some-zero", X, FILL_NORMAL, .sets_eps = true,
     .not_in_f16 = true},
    {"eps=1e-8", X, FILL_TINY, .sets_eps = true},
    {"eps=1", X, FILL_VARIED, .sets_eps = true},
    {"eps=10000", X, FILL_LARGE, .sets_eps = true},
    /* BERT's padding. */
    {"eps=1e-12/values=x:some-zero", X, FILL_NORMAL, .sets_eps = true, .even_if_narrow = true},
    {"momentum=0", RUNNING_VAR, .fill = FILL_VARIED},
    /* Late in a cumulative average, where all of its digits count. */
    {"momentum=0.000123456789/values=running_mean:zero", RUNNING_VAR, .fill = FILL_VARIED},
    {"momentum=0.9999", RUNNING_VAR, .fill = FILL_VARIED},
    /* The update alone, where eps swamps the variance and where the mean does. */
    {"momentum=1/values=x:small", RUNNING_VAR, .fill = FILL_NORMAL},
    {"momentum=1", RUNNING_VAR, .fill = FILL_OFFSET},
    {"f32-residual/values=residual:large", RESIDUAL, .fill = FILL_NORMAL}, /* past f16 */
    {"f32-residual/values=residual:nan", RESIDUAL,
     .fill = FILL_NORMAL}, /* with a payload past bf16 */
    /* Each gradient may have a kernel of its own. */
    {"no-dx/values=dy:inf", DY, .fill = FILL_VARIED},
    {"no-dgamma/no-dbeta/values=dy:inf", DY, .fill = FILL_VARIED},
    {"values=dy:large,dsum:large", DSUM, .fill = FILL_NORMAL},  /* only their sum overflows */
    {"values=x:small,gamma:large", GAMMA, .fill = FILL_NORMAL}, /* and only rstd * gamma */
    {"values=dy:large", DY, .fill = FILL_LARGE}, /* dy * gamma overflows, and dx does not */
    {"values=x:some-zero,dy:some-zero", DY, .fill = FILL_NORMAL}, /* padding */
    {"values=gamma:one,beta:zero", BETA, .fill = FILL_VARIED},    /* a layer as it is made */
    {"values=gamma:zero,beta:zero", BETA,
     .fill = FILL_VARIED}, /* and one that starts switched off */
    {"values=running_mean:zero,running_var:one", RUNNING_VAR, .fill = FILL_VARIED}};

/* A subject of few ops and dtypes meets each value in several shapes, up to about this many cases.
 */
enum { ENOUGH_CASES = 450, MOST_ROUNDS = 6, OPTION_PERCENT = 30 };

typedef struct {
    PlanBuilder *builder;
    Op op;
    Dtype dtype;
    int round, turn;
    Case kept[TENSOR_COUNT][2]; /* for a slow subject, which then compiles little */
} Drawing;

/* Turns take vector and odd widths, plain calls and others, and training and inference. */
static Levels levels_for(const Drawing *d, TensorId tensor, Fill fill, bool frozen) {
    enum { LEAST_BAND = 3, BANDS = 7, FEW_ROWS = 2 };
    PlanBuilder *builder = d->builder;
    int turn = d->turn + d->round;
    Levels wanted = turn % 3 == 2 && !builder_is_slow(builder) ? levels_any() : levels_plain();
    wanted.of[F_OP] = d->op;
    wanted.of[F_DTYPE] = d->dtype;
    wanted.of[F_FILL] = fill;
    wanted.of[F_EPS] = builder->space.request->eps_count ? ANY : 0;
    wanted.of[F_WIDTH] = (uint8_t)(LEAST_BAND + space_below(&builder->space, BANDS));
    wanted.of[F_WIDTH_KIND] = turn % 2 ? VECTOR_MULTIPLE : ANY_ODD;
    wanted.of[F_ROWS] = (uint8_t)(FEW_ROWS + d->round % 2);
    if (tensor == RESIDUAL || tensor == DSUM)
        wanted.of[F_RESIDUAL] =
            tensor == DSUM || builder->space.subject->has[BACKWARD] ? WITH_DSUM : 1;
    if (TENSOR(tensor) & RUNNING_STATISTICS) {
        wanted.of[F_RUNNING] = 1;
        wanted.of[F_INFERENCE] = frozen;
    }
    if (tensor == BETA && op_is(d->op, OPS_WITH_GAMMA_ALONE))
        wanted.of[F_RMS_BETA] = 1;
    return wanted;
}

/* The tensors that the subject reads in a case. */
static TensorSet tensors_read(const Subject *subject, const Case *c) {
    TensorSet read = 0;
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        Access access = case_access(c, subject->conventions, d);
        read |= subject->has[d] && access.writes ? access.reads : 0;
    }
    return read;
}

/* A case of a few groups in which the subject reads the tensor. */
static bool draw_with(Drawing *d, TensorId tensor, Fill fill, bool frozen, Case *c) {
    enum { ATTEMPTS = 12 };
    Space *space = &d->builder->space;
    bool needs_option = TENSOR(tensor) & (TENSOR(RESIDUAL) | TENSOR(DSUM) | RUNNING_STATISTICS);
    Case *kept = &d->kept[needs_option ? tensor : X][frozen];
    d->turn++;
    if (builder_is_slow(d->builder) && kept->shape.rank) {
        *c = *kept;
        c->fill = fill;
        return tensors_read(space->subject, c) & TENSOR(tensor);
    }
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        Levels levels = levels_for(d, tensor, fill, frozen);
        if (attempt >= ATTEMPTS / 2) /* its sizes may all lie outside those bands */
            levels.of[F_WIDTH] =
                (uint8_t)floor_log2(subject_nearest_width(space->subject, d->op, 64));
        levels_draw(space, &levels, OPTION_PERCENT);
        if (draw_case(space, &levels, c) && case_elements(c) && !c->tile &&
            case_view(c).group_size > 2 && (tensors_read(space->subject, c) & TENSOR(tensor))) {
            c->momentum = DEFAULT_MOMENTUM;
            *kept = *c;
            return true;
        }
    }
    return false;
}

/* Narrow intermediates in f16 overflow and underflow wherever the values are far from 1, as
 * dy * gamma does under loss scaling. The subject has declared that product, so it is spared. */
static bool has_f16_intermediates(const Drawing *d) {
    return d->dtype == F16 && (d->builder->space.subject->conventions & NC_NARROW_INTERMEDIATES);
}

static void add_patterns(Drawing *d, TensorId tensor) {
    uint32_t patterns = PATTERNS_OF[tensor] & (has_f16_intermediates(d) ? ~SCALES : ~0U);
    bool is_running = TENSOR(tensor) & RUNNING_STATISTICS;
    for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        Case c;
        if (!has_bit(patterns, pattern))
            continue;
        bool frozen = is_running && (d->turn + d->round) % 3;
        Fill fill = tensor == X || tensor == RESIDUAL ? FILL_NORMAL : FILL_VARIED;
        if (!draw_with(d, tensor, fill, frozen, &c) &&
            !(is_running && draw_with(d, tensor, fill, !frozen, &c)))
            return;
        c.pattern[tensor] = (uint8_t)pattern;
        /* GELU's tanh formula takes a cube, which these would overflow. */
        if (pattern != PATTERN_LARGE || !case_has(&c, OPT_GELU) ||
            !(TENSOR(tensor) & GAMMA_AND_BETA))
            builder_add(d->builder, c);
    }
}

static bool leaves_f16(const Case *c) {
    bool has_scale = false;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        has_scale |= has_bit(SCALES, c->pattern[tensor]);
    return has_scale || c->fill == FILL_TINY || c->eps < LEAST_EPS_IN_F16;
}

static void add_special(Drawing *d, const Special *special) {
    const Space *space = &d->builder->space;
    Case c;
    Error why;
    if ((special->sets_eps && space->request->eps_count) ||
        (special->not_in_f16 && d->dtype == F16) ||
        !draw_with(d, special->needs, special->fill, false, &c) ||
        !case_add_options(&c, special->call, &why) || !subject_admits(space->subject, &c, &why))
        return;
    if (special->even_if_narrow || !(leaves_f16(&c) && has_f16_intermediates(d)))
        builder_add(d->builder, c);
}

/* A row that is sliced from a larger tensor. */
static void add_views(Drawing *d) {
    for (int i = 0; i < 3 && (d->builder->space.subject->traits & TAKES_VIEWS); i++) {
        Case c;
        Error why;
        if (draw_with(d, X, FILL_VARIED, false, &c) && case_add_options(&c, "view", &why))
            builder_add(d->builder, c);
    }
}

/* A library of many ops gets f16, whose range is the narrowest, and one other dtype for each op. */
static uint32_t dtypes_for(const PlanBuilder *builder, int *turn) {
    uint32_t asked = builder->space.levels[F_DTYPE];
    uint32_t others = asked & ~(1U << F16);
    if (builder_can_afford_more(builder) || !others)
        return asked;
    *turn = next_in(others, *turn);
    return asked & (1U << F16 | 1U << *turn);
}

static void add_round(PlanBuilder *builder, int round) {
    int turn = F64;
    FOR_EACH_LEVEL (op, builder, F_OP) {
        uint32_t dtypes = dtypes_for(builder, &turn);
        FOR_EACH_LEVEL (dtype, builder, F_DTYPE) {
            if (!has_bit(dtypes, dtype))
                continue;
            Drawing d = {builder, (Op)op, (Dtype)dtype, round, .turn = op + dtype};
            add_views(&d);
            if (builder->space.request->fills) /* the data has been chosen */
                continue;
            FOR_EACH_TENSOR (tensor, ALL_TENSORS & ~FUSED_TENSORS)
                add_patterns(&d, tensor);
            for (int i = 0; i < COUNT_OF(SPECIALS); i++)
                add_special(&d, &SPECIALS[i]);
        }
    }
}

void add_hostile_values(PlanBuilder *builder) {
    int64_t first = builder->plan->count;
    int64_t scale = MAX(builder->space.request->rounds, 1);
    int64_t rounds = builder_is_slow(builder) ? scale : MOST_ROUNDS * scale;
    for (int round = 0; round < rounds && builder->plan->count - first < ENOUGH_CASES * scale;
         round++)
        add_round(builder, round);
}
