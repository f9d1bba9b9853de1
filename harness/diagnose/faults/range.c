#include "diagnose/faults/range.h"

#include "model/patterns.h"

/* Sums of squares from which a square may overflow f16, and a fourth power f32. */
static const double LARGE_IN_F16 = 0x1p15, LARGE_IN_F32 = 0x1p60;

static bool has_large_values(Trial *trial) {
    const WrongOutputs *seen = trial->seen;
    Dtype dtype = seen->data->c.dtype;
    FOR_EACH_TENSOR (tensor, seen->data->tensors) {
        Pattern pattern = seen->data->c.pattern[tensor];
        if (pattern == PATTERN_LARGE || pattern == PATTERN_MIXED || pattern == PATTERN_OUTLIER)
            return true;
    }
    double most = 0;
    for (int64_t index = 0; index < seen->data->view.groups; index++)
        most = MAX(most, seen->variances[index] + seen->means[index] * seen->means[index]);
    return dtype != F64 && most * (double)seen->data->view.group_size >
                               (dtype == F16 ? LARGE_IN_F16 : LARGE_IN_F32);
}

static void not_finite(const Trial *trial, TensorId tensor, double got, Estimate *expected) {
    (void)trial, (void)tensor;
    if (!isfinite(got))
        expected->error = INFINITY;
}

const FaultKind INTERMEDIATE_OVERFLOW = {
    CAUSE_INTERMEDIATE_OVERFLOW,
    ALL_OUTPUTS,
    .forms = 1,
    TEXTS("an overflow: on large inputs it is infinite or NaN, and otherwise right"),
    .prepare = has_large_values,
    .adjust = not_finite,
    .unrefutable = true,
    .needs_values = true};

/* The first of the group's squares, their sum and their mean to be held in the narrow format. */
enum { EACH_SQUARE, SUM_OF_ALL, THEIR_MEAN, OVERFLOW_FORMS };

static const DtypeInfo *format_of_squares(const Trial *trial) {
    return &DTYPES[trial->seen->data->c.dtype == F16 ? F16 : F32];
}

static bool squares_overflow(const Trial *trial, const Norm *norm) {
    double most = trial->form == THEIR_MEAN ? norm->var : norm->var * norm->group.divisor;
    if (trial->form == EACH_SQUARE) {
        most = 0;
        for (int64_t i = 0; i < norm->group.size; i++)
            most = MAX(most, (norm->x[i] - norm->mean) * (norm->x[i] - norm->mean));
    }
    return most >= format_of_squares(trial)->highest * (1 - format_of_squares(trial)->roundoff);
}

static bool may_overflow_squares(Trial *trial) {
    const CaseData *data = trial->seen->data;
    /* Where they do not overflow, they are still rounded. */
    if (data->c.dtype == F16)
        trial->computation.precision =
            precision_of(F16, data->conventions | NC_NARROW_INTERMEDIATES);
    double most = 0;
    for (int64_t index = 0; index < data->view.groups; index++)
        most = MAX(most, trial->seen->variances[index]);
    const Comparison *worst = &trial->seen->comparisons->of[first_computed(trial->seen->wrong)];
    bool is_gross = !(fabs(worst->got - worst->want) < fabs(worst->want) / 4);
    return is_gross && data->c.dtype != F64 && sums_statistics(trial) &&
           most * (double)data->view.group_size >= format_of_squares(trial)->highest / 2;
}

/* An rstd of exactly zero would have no bound. */
static void vanishing_rstd(const Trial *trial, Norm *norm) {
    if (squares_overflow(trial, norm))
        norm->rstd = 0x1p-400;
}

const FaultKind OVERFLOWING_SQUARES = {CAUSE_INTERMEDIATE_OVERFLOW,
                                       NORMALIZED_OUTPUTS,
                                       .forms = OVERFLOW_FORMS,
                                       TEXTS("squares that overflow, so that rstd is 0",
                                             "a sum of squares that overflows, so that rstd is 0",
                                             "a variance that overflows, so that rstd is 0"),
                                       .prepare = may_overflow_squares,
                                       .at.statistics = vanishing_rstd,
                                       .adjust = not_finite,
                                       .needs_values = true};

static bool takes_root_of_f16(Trial *trial) {
    return computes_statistics(trial) && trial->seen->data->c.dtype == F16;
}

static void square_in_f16(const Trial *trial, Norm *norm) {
    const DtypeInfo *format = &DTYPES[F16];
    double square = norm->var + norm->eps;
    double rounded = round_to(square, format);
    double half = half_ulp(square, format);
    norm->precision = trial->computation.precision;
    if (fabs(rounded - square) > half * 7 / 8) /* so near a tie, it may have gone either way */
        norm->precision.few += 2 * half / square;
    norm->rstd = rounded < format->highest ? 1 / sqrt(rounded) : 0x1p-400;
}

const FaultKind SQUARE_IN_F16 = {
    CAUSE_INTERMEDIATE_OVERFLOW,
    NORMALIZED_OUTPUTS,
    .forms = 1,
    TEXTS("var + eps held in f16, where a large variance overflows and a small eps is lost"),
    .prepare = takes_root_of_f16,
    .at.statistics = square_in_f16,
    .needs_values = true};

static bool eps_vanishes_in_f16(Trial *trial) {
    const WrongOutputs *seen = trial->seen;
    bool has_flat_group = false;
    for (int64_t index = 0; index < seen->data->view.groups; index++)
        has_flat_group |= round_to(seen->variances[index], &DTYPES[F16]) == 0;
    /* A finite code is no sign of 0 * inf. */
    bool has_wrong_code = case_has_any(&seen->data->c, QUANTIZERS) && (seen->wrong & TENSOR(Y)) &&
                          isfinite(seen->comparisons->of[Y].got);
    return takes_root_of_f16(trial) && has_flat_group && !has_wrong_code &&
           round_to(seen->data->c.eps, &DTYPES[F16]) == 0;
}

static void without_eps(const Trial *trial, Norm *norm) {
    (void)trial;
    if (round_to(norm->var, &DTYPES[F16]) == 0)
        norm->rstd = INFINITY;
}

const FaultKind EPS_LOST_IN_F16 = {CAUSE_WRONG_EPS,
                                   NORMALIZED_OUTPUTS,
                                   .forms = 1,
                                   TEXTS("an eps that is zero in f16, or an rstd beyond f16's "
                                         "range: a constant group gives 0 * inf"),
                                   .prepare = eps_vanishes_in_f16,
                                   .at.statistics = without_eps,
                                   .unrefutable = true,
                                   .needs_values = true};
