#include "diagnose/faults/precision.h"

#include "checks/rounding_bias.h"
#include "diagnose/replay_roundings.h"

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

static void either_neighbour(const Trial *trial, TensorId tensor, double got, Estimate *expected) {
    (void)got;
    Dtype dtype = trial->got.of[tensor].dtype;
    if (dtype_is_narrow(dtype))
        expected->error += reach_of_far_neighbour(expected->value, expected->error, &DTYPES[dtype]);
}

static bool rounds_at_random(const WrongOutputs *seen) {
    Roundings found[TENSOR_COUNT];
    return count_roundings(seen->data, seen->direction, seen->got, found) &&
           looks_stochastic(&found[first_computed(seen->wrong)]);
}

const FaultKind STOCHASTIC_ROUNDING = {
    CAUSE_STOCHASTIC_ROUNDING,
    ALL_OUTPUTS,
    .forms = 1,
    TEXTS("the right value, rounded to either neighbour as often as it is near"),
    .prepare = has_narrow_output,
    .adjust = either_neighbour,
    .reproduces = rounds_at_random,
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
                                     .control = RIGHT_ON_MILD_DATA,
                                     .loose = true};

static bool allow_shifted(Trial *trial) {
    trial->computation.precision.shifted = true;
    return trial_op(trial)->centered && sums_statistics(trial);
}

const FaultKind SHIFTED_VARIANCE = {
    CAUSE_ONE_PASS_VARIANCE,
    NORMALIZED_OUTPUTS,
    .forms = 1,
    TEXTS("one pass about the group's first element, which cancels where that is an outlier; "
          "NC_SHIFTED_VARIANCE accepts it"),
    .prepare = allow_shifted,
    .loose = true};

static bool is_declared_one_pass(Trial *trial) {
    const Precision *precision = &trial->computation.precision;
    return (precision->one_pass || precision->shifted) && trial_op(trial)->centered &&
           sums_statistics(trial);
}

/* It is the right formula, which fits where only the rule against NaN has failed the outputs. */
const FaultKind NEGATIVE_VARIANCE = {
    CAUSE_ONE_PASS_VARIANCE,
    NORMALIZED_OUTPUTS,
    .forms = 1,
    TEXTS("a variance that cancels to below zero, and is not clamped before its root is taken"),
    .prepare = is_declared_one_pass,
    .unrefutable = true,
    .needs_values = true};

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
                                        .reproduces = some_roundings_reproduce,
                                        .loose = true,
                                        .ignores_data = true,
                                        .catch_all = true};

static bool allow_narrow_sums(Trial *trial) {
    Precision *precision = &trial->computation.precision;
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

const FaultKind NARROW_ACCUMULATOR = {CAUSE_NARROW_ACCUMULATOR,
                                      ALL_OUTPUTS,
                                      .forms = 1,
                                      TEXTS("sums, or their terms, kept in x's 16-bit dtype"),
                                      .prepare = allow_narrow_sums,
                                      .at.statistics = overflowing_sums,
                                      .control = RIGHT_ON_EXACT_SUMS,
                                      .loose = true,
                                      .ignores_data = true};

static bool allow_f32(Trial *trial) {
    const CaseData *data = trial->seen->data;
    trial->computation.precision = precision_of(F32, data->conventions);
    return data->c.dtype == F64;
}

/* An error far below f32's rounding is that of something else, such as a root's last iteration. */
static bool errs_as_f32_does(const WrongOutputs *seen) {
    const Comparison *worst = &seen->comparisons->of[first_computed(seen->wrong)];
    return fabs(worst->got - worst->want) > 0x1p-30 * fabs(worst->want);
}

const FaultKind F64_IN_F32 = {CAUSE_NARROW_ACCUMULATOR,
                              ALL_OUTPUTS,
                              .forms = 1,
                              TEXTS("f64 data summed or computed in f32"),
                              .prepare = allow_f32,
                              .at.statistics = overflowing_sums,
                              .reproduces = errs_as_f32_does,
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
                                       .control = RIGHT_ON_EXACT_SUMS,
                                       .loose = true,
                                       .ignores_data = true};

/* A form has 2^form accumulators. */
enum { LONG_SUM_FORMS = 3, MOST_ACCUMULATORS = 1 << (LONG_SUM_FORMS - 1) };

static bool has_long_chains(Trial *trial) {
    const CaseData *data = trial->seen->data;
    trial->amount = 1 << trial->form;
    return sums_statistics(trial) && data->c.dtype != F64 && !data->c.tile &&
           data->view.group_size > trial->amount * LONGEST_CHAIN;
}

/* Small terms are lost more often than they are rounded up, so the error is much the same in any
 * order, and this one predicts it. */
static void sum_in_f32(const Trial *trial, const Group *group, int sum, const Terms *terms,
                       Quotient *mean) {
    float totals[MOST_ACCUMULATORS] = {0};
    if (sum != SUM_OF_X && sum != SUM_OF_SQUARES)
        return;
    for (int64_t i = 0; i < group->size; i++) {
        float term = (float)(terms->a[i] - terms->center);
        totals[i & (trial->amount - 1)] += sum == SUM_OF_X ? term : term * term;
    }
    mean->total = 0;
    for (int i = 0; i < MOST_ACCUMULATORS; i++)
        mean->total += totals[i];
}

const FaultKind LONG_SUM = {CAUSE_LONG_SUM,
                            NORMALIZED_OUTPUTS,
                            .forms = LONG_SUM_FORMS,
                            TEXTS("a whole group summed into one f32 accumulator",
                                  "a whole group summed into 2 f32 accumulators",
                                  "a whole group summed into 4 f32 accumulators"),
                            .prepare = has_long_chains,
                            .at.sum = sum_in_f32,
                            .for_long_sums = true};
