/* Faults of rounding. Most have no one result to predict, so they widen the budget instead. */
#include "diagnose/hypothesis.h"

static bool is_16_bit(Fit *fit) {
    return DTYPES[fit->problem->c.dtype].size == 2;
}

/* Truncating is rounding a value that is half a spacing nearer to zero. */
static void truncated(const Fit *fit, TensorId tensor, double got, double *value, double *budget) {
    (void)got;
    const DtypeInfo *format = &DTYPES[fit->got.of[tensor].dtype];
    double half = half_ulp(*value, format);
    double floor = fabs(*value) < format->least ? 0 : half / format->roundoff;
    if (fabs(*value) - *budget < floor)
        *budget += half;
    *value = copysign(MAX(MIN(fabs(*value), format->highest - half) - half, floor), *value);
}

const Family TRUNCATING_STORE = {CAUSE_TRUNCATING_STORE,
                                 1,
                                 ALL_OUTPUTS,
                                 is_16_bit,
                                 NULL,
                                 TEXTS("the right value rounded towards zero"),
                                 .adjust = truncated};

static void truncated_or_not(const Fit *fit, TensorId tensor, double got, double *value,
                             double *budget) {
    if (fabs(got) < fabs(*value) &&
        fabs(got - *value) > half_ulp(*value, &DTYPES[fit->got.of[tensor].dtype]))
        truncated(fit, tensor, got, value, budget);
}

const Family TRUNCATING_IN_PART = {
    CAUSE_TRUNCATING_STORE,
    1,
    ALL_OUTPUTS,
    is_16_bit,
    NULL,
    TEXTS("the right value, rounded towards zero in some of the elements"),
    .adjust = truncated_or_not,
    .loose = true};

static bool allow_one_pass(Fit *fit) {
    Group *g = &fit->oracle->group;
    g->precision.one_pass = true;
    return g->centered && computes_statistics(fit) && !g->frozen;
}

const Family ONE_PASS_VARIANCE = {CAUSE_ONE_PASS_VARIANCE,
                                  1,
                                  COMPUTED_OUTPUTS & ~TENSOR(MEAN),
                                  allow_one_pass,
                                  NULL,
                                  TEXTS("the cancellation of mean(x*x) - mean*mean"),
                                  .loose = true};

static bool allow_narrow(Fit *fit) {
    const CaseData *p = fit->problem;
    fit->oracle->group.precision =
        precision_of(p->c.dtype, p->conventions | NC_NARROW_INTERMEDIATES);
    return is_16_bit(fit);
}

const Family NARROW_INTERMEDIATES = {CAUSE_NARROW_INTERMEDIATES,
                                     1,
                                     COMPUTED_OUTPUTS,
                                     allow_narrow,
                                     NULL,
                                     TEXTS("statistics or products rounded to x's dtype"),
                                     .loose = true};

static bool allow_narrow_sums(Fit *fit) {
    const CaseData *p = fit->problem;
    Precision *precision = &fit->oracle->group.precision;
    if (fit->form == 1) {
        *precision = precision_of(F32, p->conventions);
        return p->c.dtype == F64;
    }
    bool narrow = allow_narrow(fit);
    precision->u = precision->format->roundoff / 2;
    return narrow;
}

/* A sum of squares that overflows f16 may leave anything. */
static void overflowing_sums(const Fit *fit, Group *g, Step step) {
    if (step == AFTER_STATISTICS && computes_statistics(fit) &&
        g->var * g->n > g->precision.format->highest * 0.9)
        g->eps = -g->var;
}

const Family NARROW_ACCUMULATOR = {
    CAUSE_NARROW_ACCUMULATOR,
    2,
    ALL_OUTPUTS,
    allow_narrow_sums,
    overflowing_sums,
    TEXTS("sums, or their terms, kept in x's 16-bit dtype", "f64 data summed or computed in f32"),
    .loose = true};

/* In a long sum a 16-bit accumulator could give anything, and so proves nothing. This allows each
 * term one such rounding in all. */
static bool allow_narrow_parts(Fit *fit) {
    const CaseData *p = fit->problem;
    Precision *precision = &fit->oracle->group.precision;
    double terms = (double)case_elements(&p->c) / (double)p->view.parameters;
    double roundings = sum_error((Sum){.size = 1}, (Chain){terms, terms}, 1);
    precision->u += precision->format->roundoff / roundings;
    return is_16_bit(fit);
}

const Family NARROW_PARTIAL_SUMS = {CAUSE_NARROW_ACCUMULATOR,
                                    1,
                                    PARAMETER_GRADIENTS,
                                    allow_narrow_parts,
                                    NULL,
                                    TEXTS("partial sums that pass through x's 16-bit dtype"),
                                    .loose = true};

static bool has_large_values(Fit *fit) {
    const CaseData *p = fit->problem;
    double most = 0;
    for (int64_t index = 0; index < p->view.groups; index++)
        most = MAX(most, fit->variances[index] + fit->means[index] * fit->means[index]);
    /* A square overflows f16, or a fourth power f32, in one element or summed over a group. */
    return p->c.dtype != F64 &&
           most * (double)p->view.group_size > (p->c.dtype == F16 ? 0x1p15 : 0x1p60);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the interface fixes the type
static void not_finite(const Fit *fit, TensorId tensor, double got, double *value, double *budget) {
    (void)fit, (void)tensor, (void)value;
    if (!isfinite(got))
        *budget = INFINITY;
}

const Family INTERMEDIATE_OVERFLOW = {
    CAUSE_INTERMEDIATE_OVERFLOW,
    1,
    ALL_OUTPUTS,
    has_large_values,
    NULL,
    TEXTS("an overflow: on large inputs it is infinite or NaN, and otherwise right"),
    .adjust = not_finite};
