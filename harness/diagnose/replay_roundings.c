#include "diagnose/replay_roundings.h"

#include "diagnose/rounding_signs.h"

/* What may be rounded. The steps up to ROOT decide the statistics. */
enum {
    INPUT = 1 << 0, /* x + residual */
    MEAN_STEP = 1 << 1,
    DEVIATION = 1 << 2,
    SQUARE = 1 << 3,
    VARIANCE = 1 << 4,
    UNDER_ROOT = 1 << 5,
    ROOT = 1 << 6,
    RSTD_STEP = 1 << 7,
    XHAT = 1 << 8,
    SCALE =
        1 << 9, /* rstd * gamma, which is then applied in one step; in the backward, dy * gamma */
    PRODUCT = 1 << 10,    /* before beta is added; in the backward, all that rstd multiplies */
    GAMMA_STEP = 1 << 11, /* 1 + gamma, or a gamma that is wider than x */
    CHOICES = 1 << 12,
    SUM_CHOICES = SQUARE << 1
};

/* One choice must hold for several groups, as it can hold for one by chance. */
enum { MOST_GROUPS = 4, MOST_ELEMENTS = 128 };

/* It must leave no more than one in this many of the wrong elements wrong. Near ties are a few. */
enum { LEFT_WRONG = 8 };

typedef struct {
    Pipeline pipeline;
    double *got;
    double variances[SUM_CHOICES];
} Sample;

typedef struct {
    const DtypeInfo *format;
    unsigned choice;
} Rounder;

static double at_step(Rounder r, unsigned step, double value) {
    return r.choice & step ? round_to(value, r.format) : value;
}

static double deviation(Rounder r, const Norm *norm, int64_t i) {
    return at_step(r, DEVIATION, at_step(r, INPUT, norm->x[i]) - at_step(r, MEAN_STEP, norm->mean));
}

static double variance_under(Rounder r, const Norm *norm) {
    double total = 0;
    for (int64_t i = 0; i < norm->group.size; i++)
        total += at_step(r, SQUARE, deviation(r, norm, i) * deviation(r, norm, i));
    return norm->frozen ? norm->var : total / norm->group.divisor;
}

static double rstd_under(Rounder r, const Norm *norm, double variance) {
    double square = at_step(r, UNDER_ROOT, at_step(r, VARIANCE, variance) + norm->eps);
    return at_step(r, RSTD_STEP, 1 / at_step(r, ROOT, sqrt(square)));
}

static double y_under(Rounder r, const Norm *norm, double rstd, int64_t i) {
    double d = deviation(r, norm, i);
    double gamma = at_step(r, GAMMA_STEP, norm->gamma[i]);
    double product = r.choice & SCALE ? d * round_to(rstd * gamma, r.format)
                                      : at_step(r, XHAT, d * rstd) * gamma;
    return at_step(r, PRODUCT, product) + norm->beta[i];
}

static double w_under(Rounder r, const Norm *norm, int64_t i) {
    return at_step(r, SCALE, norm->dy[i] * at_step(r, GAMMA_STEP, norm->gamma[i]));
}

/* Leaves dx in `norm->terms`. */
static void dx_under(Rounder r, const Norm *norm, double rstd) {
    double of_w = 0;
    double of_w_xhat = 0;
    for (int64_t i = 0; i < norm->group.size && !norm->frozen; i++) {
        double w = w_under(r, norm, i);
        of_w += norm->centered ? w / norm->group.divisor : 0;
        of_w_xhat += w * at_step(r, XHAT, deviation(r, norm, i) * rstd) / norm->group.divisor;
    }
    for (int64_t i = 0; i < MIN(norm->group.size, MOST_ELEMENTS); i++) {
        double xhat = at_step(r, XHAT, deviation(r, norm, i) * rstd);
        norm->terms[i] = rstd * at_step(r, PRODUCT, w_under(r, norm, i) - of_w - xhat * of_w_xhat);
    }
}

/* The elements that a choice gets wrong, counted until they are more than `most`. */
static int mismatches(Rounder r, Direction direction, const Sample *samples, int count, int most) {
    int wrong = 0;
    for (const Sample *s = samples; s < samples + count && wrong <= most; s++) {
        const Norm *norm = s->pipeline.norm;
        double rstd = rstd_under(r, norm, s->variances[r.choice % SUM_CHOICES]);
        if (direction == BACKWARD)
            dx_under(r, norm, rstd);
        for (int64_t i = 0; i < MIN(norm->group.size, MOST_ELEMENTS) && wrong <= most; i++) {
            double value = direction == FORWARD ? y_under(r, norm, rstd, i) : norm->terms[i];
            wrong += round_to(value, r.format) != s->got[i];
        }
    }
    return wrong;
}

static bool take_sample(Sample *s, const Computation *right, const WrongOutputs *seen,
                        int64_t index, Pool *pool) {
    TensorId tensor = seen->direction == FORWARD ? Y : DX;
    s->got = pool_take(pool, seen->data->view.group_size, sizeof *s->got);
    if (!pipeline_open(&s->pipeline, right, pool))
        return false;
    pipeline_load(&s->pipeline, index, &right->inputs.of[X]);
    if (seen->direction == FORWARD)
        pipeline_reduce(&s->pipeline);
    else
        pipeline_backward(&s->pipeline, false);
    values_load(&seen->got->of[tensor], s->pipeline.group.slice, s->got);
    for (unsigned choice = 0; choice < SUM_CHOICES; choice++)
        s->variances[choice] =
            choice & (DEVIATION | SQUARE | INPUT)
                ? variance_under((Rounder){right->precision.format, choice}, s->pipeline.norm)
                : s->pipeline.norm->var;
    return true;
}

static bool some_choice_reproduces(const DtypeInfo *format, Direction direction,
                                   const Sample *samples, int count) {
    /* A backward is given its statistics, or rounds them as a whole. Its choices are dearer too. */
    unsigned unused = direction == BACKWARD ? SQUARE | VARIANCE | UNDER_ROOT | ROOT : 0;
    int plainly = mismatches((Rounder){format, 0}, direction, samples, count, INT32_MAX);
    int most = plainly / LEFT_WRONG;
    for (unsigned choice = 1; plainly && choice < CHOICES; choice++)
        if (!(choice & unused) &&
            mismatches((Rounder){format, choice}, direction, samples, count, most) <= most)
            return true;
    return false;
}

/* Statistics that were narrowed only to be saved are numbers of that format. */
static bool saved_are_narrow(const WrongOutputs *seen, const DtypeInfo *format) {
    FOR_EACH_TENSOR (tensor, seen->wrong & SAVED_STATISTICS) {
        double got = seen->comparisons->of[tensor].got;
        if (round_to(got, format) != got)
            return false;
    }
    return seen->wrong & SAVED_STATISTICS;
}

bool some_roundings_reproduce(const WrongOutputs *seen) {
    const View *v = &seen->data->view;
    Computation right = computation_of(seen->data);
    TensorId tensor = seen->direction == FORWARD ? Y : DX;
    if (case_has_any(&seen->data->c, FUSED_STAGES))
        return errors_look_like_rounding(seen);
    if (!(seen->wrong & TENSOR(tensor)))
        return saved_are_narrow(seen, right.precision.format);
    Pool pool = {0};
    Sample samples[MOST_GROUPS];
    int count = (int)MIN(v->groups, MOST_GROUPS);
    int64_t first = seen->comparisons->of[tensor].first_wrong / (v->D * v->S);
    bool taken = true;
    for (int i = 0; i < count && taken; i++)
        taken = take_sample(&samples[i], &right, seen, (first + i) % v->groups, &pool);
    bool reproduces =
        taken && some_choice_reproduces(right.precision.format, seen->direction, samples, count);
    pool_free(&pool);
    return reproduces;
}
