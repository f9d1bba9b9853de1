#include "diagnose/faults/precision.h"

static bool has_narrow_x(Trial *trial) {
    return dtype_is_narrow(trial->seen->data->c.dtype);
}

static bool has_narrow_output(Trial *trial) {
    FOR_EACH_TENSOR (tensor, trial->seen->wrong)
        if (dtype_is_narrow(trial->got.of[tensor].dtype))
            return true;
    return has_narrow_x(trial);
}

/* Truncating is rounding a value that is half a spacing nearer to zero. */
static void truncated(const Trial *trial, TensorId tensor, double got, Estimate *expected) {
    (void)got;
    const DtypeInfo *format = &DTYPES[trial->got.of[tensor].dtype];
    double size = fabs(expected->value);
    double half = half_ulp(size, format);
    double floor = size < format->least ? 0 : half / format->roundoff;
    if (size - expected->error < floor)
        expected->error += half;
    expected->value =
        copysign(MAX(MIN(size, format->highest - half) - half, floor), expected->value);
}

const FaultKind TRUNCATING_STORE = {CAUSE_TRUNCATING_STORE,
                                    ALL_OUTPUTS,
                                    .forms = 1,
                                    TEXTS("the right value rounded towards zero"),
                                    .prepare = has_narrow_output,
                                    .adjust = truncated};

static void truncated_or_not(const Trial *trial, TensorId tensor, double got, Estimate *expected) {
    double half = half_ulp(expected->value, &DTYPES[trial->got.of[tensor].dtype]);
    if (fabs(got) < fabs(expected->value) && fabs(got - expected->value) > half)
        truncated(trial, tensor, got, expected);
}

const FaultKind TRUNCATING_IN_PART = {
    CAUSE_TRUNCATING_STORE,
    ALL_OUTPUTS,
    .forms = 1,
    TEXTS("the right value, rounded towards zero in some of the elements"),
    .prepare = has_narrow_output,
    .adjust = truncated_or_not,
    .loose = true};

static bool allow_one_pass(Trial *trial) {
    trial->computation.precision.one_pass = true;
    return trial_op(trial)->centered && sums_statistics(trial);
}

const FaultKind ONE_PASS_VARIANCE = {CAUSE_ONE_PASS_VARIANCE,
                                     NORMALIZED_OUTPUTS & ~TENSOR(MEAN),
                                     .forms = 1,
                                     TEXTS("the cancellation of mean(x*x) - mean*mean"),
                                     .prepare = allow_one_pass,
                                     .loose = true};

static bool allow_narrow(Trial *trial) {
    const CaseData *data = trial->seen->data;
    trial->computation.precision =
        precision_of(data->c.dtype, data->conventions | NC_NARROW_INTERMEDIATES);
    return has_narrow_x(trial);
}

const FaultKind NARROW_INTERMEDIATES = {CAUSE_NARROW_INTERMEDIATES,
                                        NORMALIZED_OUTPUTS,
                                        .forms = 1,
                                        TEXTS("statistics or products rounded to x's dtype"),
                                        .prepare = allow_narrow,
                                        .loose = true,
                                        .ignores_data = true,
                                        .catch_all = true};

enum { SUMS_IN_16_BITS, F64_IN_F32, ACCUMULATOR_FORMS };

static bool allow_narrow_sums(Trial *trial) {
    const CaseData *data = trial->seen->data;
    Precision *precision = &trial->computation.precision;
    if (trial->form == F64_IN_F32) {
        *precision = precision_of(F32, data->conventions);
        return data->c.dtype == F64;
    }
    bool narrow = allow_narrow(trial);
    precision->u = precision->format->roundoff / 2;
    return narrow;
}

/* A sum of squares that overflows f16 may leave anything. Rounding up can take it there early. */
static void overflowing_sums(const Trial *trial, Norm *norm) {
    const double near_overflow = 0.9 * norm->precision.format->highest;
    if (computes_statistics(trial) && norm->var * norm->group.divisor > near_overflow)
        norm->eps = -norm->var;
}

const FaultKind NARROW_ACCUMULATOR = {
    CAUSE_NARROW_ACCUMULATOR,
    ALL_OUTPUTS,
    .forms = ACCUMULATOR_FORMS,
    TEXTS("sums, or their terms, kept in x's 16-bit dtype", "f64 data summed or computed in f32"),
    .prepare = allow_narrow_sums,
    .at.statistics = overflowing_sums,
    .loose = true,
    .ignores_data = true};

/* In a long sum a 16-bit accumulator could give anything, and so proves nothing. This allows each
 * term one such rounding in all. */
static bool allow_narrow_parts(Trial *trial) {
    Precision *precision = &trial->computation.precision;
    double terms = parameter_chain(trial->seen->data).terms;
    double roundings = sum_error((Sum){.size = 1}, (Chain){terms, terms}, 1);
    precision->u += precision->format->roundoff / roundings;
    return has_narrow_x(trial);
}

const FaultKind NARROW_PARTIAL_SUMS = {CAUSE_NARROW_ACCUMULATOR,
                                       PARAMETER_GRADIENTS,
                                       .forms = 1,
                                       TEXTS("partial sums that pass through x's 16-bit dtype"),
                                       .prepare = allow_narrow_parts,
                                       .loose = true,
                                       .ignores_data = true};

/* Sums of squares from which a square may overflow f16, and a fourth power f32. */
static const double LARGE_IN_F16 = 0x1p15, LARGE_IN_F32 = 0x1p60;

static bool has_large_values(Trial *trial) {
    const WrongOutputs *seen = trial->seen;
    Dtype dtype = seen->data->c.dtype;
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
    .unrefutable = true};
