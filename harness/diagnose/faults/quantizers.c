#include "diagnose/faults/quantizers.h"

#define QUANTIZED_OUTPUTS (TENSOR(Y) | TENSOR(Y_SCALE))

static int one_at_quantizer(const StageInfo *stage) {
    return (stage->options & QUANTIZERS) != 0;
}

static Dtype codes_of(const Trial *trial) {
    return tensor_dtype(&trial->seen->data->c, 0, Y);
}

static bool invert(Trial *trial) {
    trial->computation.formula.inverse_scale ^= true;
    return tensor_dtype(&trial->seen->data->c, 0, Y_SCALE) == F32;
}

const FaultKind SCALE_INVERTED = {
    CAUSE_SCALE_INVERTED, QUANTIZED_OUTPUTS, .forms_at = one_at_quantizer,
    TEXTS("a y_scale that is the inverse of the one declared"), .prepare = invert};

/* The ends of the formats, and their neighbours. Those that a code can hold come first. */
static const double LIMITS[] = {127, 224, 240, 448, 57344, 128, 255, 256};
enum { LIMITS_OF_CODES = 5 };

static int qmaxes_at(const StageInfo *stage) {
    return stage->options == COMPUTED_SCALES ? COUNT_OF(LIMITS) : 0;
}

static bool use_other_qmax(Trial *trial) {
    bool is_other = trial->computation.formula.qmax != LIMITS[trial->form];
    trial->computation.formula.qmax = LIMITS[trial->form];
    return is_other;
}

static Text describe_qmax(Hypothesis h, double fitted) {
    (void)fitted;
    return short_text("the largest |y| divided by %g", LIMITS[h.form]);
}

const FaultKind WRONG_QMAX = {CAUSE_WRONG_SCALE, TENSOR(Y_SCALE), .forms_at = qmaxes_at,
                              .describe = describe_qmax, .prepare = use_other_qmax};

enum { WITH_SIGN, WITHOUT_BOUND, POWER_BELOW, POWER_ABOVE, LARGEST_FORMS };

static int largests_at(const StageInfo *stage) {
    return stage->options == COMPUTED_SCALES ? LARGEST_FORMS : 0;
}

static bool find_largest_wrongly(Trial *trial) {
    Formula *formula = &trial->computation.formula;
    ScaleFormat declared = formula->scale_format;
    formula->ignores_sign = trial->form == WITH_SIGN;
    formula->ignores_bound = trial->form == WITHOUT_BOUND;
    if (trial->form < POWER_BELOW)
        return formula->ignores_sign || trial->computation.inputs.of[AMAX_BOUND].data;
    formula->scale_format = trial->form == POWER_BELOW ? SCALE_E8M0_FLOOR : SCALE_E8M0;
    return declared != formula->scale_format && declared != SCALE_E4M3;
}

const FaultKind WRONG_LARGEST = {CAUSE_WRONG_SCALE, TENSOR(Y_SCALE), .forms_at = largests_at,
                                 TEXTS("the largest y, in place of the largest |y|",
                                       "a scale that leaves out amax_bound",
                                       "the power of two of NC_SCALE_E8M0_FLOOR",
                                       "a scale that is rounded up to a power of two"),
                                 .prepare = find_largest_wrongly};

enum { AMAX_WITH_SIGN, AMAX_OVERWRITTEN, AMAX_FORMS };

static int amaxes_at(const StageInfo *stage) {
    return stage->options == OPTION(OPT_QUANT_STATIC) ? AMAX_FORMS : 0;
}

static bool find_amax_wrongly(Trial *trial) {
    trial->computation.formula.ignores_sign = trial->form == AMAX_WITH_SIGN;
    trial->computation.formula.ignores_earlier_amax = trial->form == AMAX_OVERWRITTEN;
    return trial->computation.inputs.of[AMAX].data;
}

const FaultKind WRONG_AMAX = {CAUSE_WRONG_SCALE, TENSOR(AMAX), .forms_at = amaxes_at,
                              TEXTS("the largest y, in place of the largest |y|",
                                    "this call's largest |y| alone, without what amax held before"),
                              .prepare = find_amax_wrongly};

enum { AT_OWN_EXTREMES = LIMITS_OF_CODES, CLAMP_FORMS };

static int clamps_at(const StageInfo *stage) {
    return one_at_quantizer(stage) * CLAMP_FORMS;
}

/* Codes that stay under this share of qmax are small for some other reason than a clamp. */
static const double LEAST_CLAMP_SHARE = 0.25;

static bool clamp_at_own_extremes(Trial *trial) {
    Formula *formula = &trial->computation.formula;
    const Values *codes = &trial->got.of[Y];
    double lowest = 0;
    double highest = 0;
    for (int64_t i = 0; codes->data && i < codes->count; i++) {
        lowest = fmin(lowest, values_at(codes, i));
        highest = fmax(highest, values_at(codes, i));
    }
    if (-lowest >= LEAST_CLAMP_SHARE * formula->qmax)
        formula->lowest = lowest;
    if (highest >= LEAST_CLAMP_SHARE * formula->qmax)
        formula->highest = highest;
    return trial->seen->direction == FORWARD;
}

static bool use_other_clamp(Trial *trial) {
    if (trial->form == AT_OWN_EXTREMES)
        return clamp_at_own_extremes(trial);
    Formula *formula = &trial->computation.formula;
    double limit = LIMITS[trial->form];
    bool is_other = formula->highest != limit;
    formula->lowest = -limit;
    formula->highest = limit;
    return is_other && limit <= DTYPES[codes_of(trial)].largest_code;
}

static Text describe_clamp(Hypothesis h, double fitted) {
    (void)fitted;
    if (h.form == AT_OWN_EXTREMES)
        return short_text("a clamp at the least and the greatest code that it wrote");
    return short_text("a clamp at %g either way", LIMITS[h.form]);
}

const FaultKind WRONG_CLAMP = {CAUSE_WRONG_CLAMP, TENSOR(Y), .forms_at = clamps_at,
                               .describe = describe_clamp, .prepare = use_other_clamp};

static void leave_out_clamp(Trial *trial) {
    trial->computation.formula.lowest = -INFINITY;
    trial->computation.formula.highest = INFINITY;
}

/* A code that has wrapped is one that was due at an end. */
static bool casts_to_int8_unclamped(Trial *trial) {
    const Comparison *worst = &trial->seen->comparisons->of[Y];
    bool is_due_at_end = fabs(worst->want) >= trial->computation.formula.highest;
    leave_out_clamp(trial);
    return codes_of(trial) == INT8 && (is_due_at_end || !worst->wrong);
}

/* Near the seam either end is right, and past an int's range, anything. */
static void wrapped(const Trial *trial, TensorId tensor, double got, Estimate *expected) {
    (void)trial;
    if (tensor != Y)
        return;
    if (!(fabs(expected->value) < 0x1p31)) {
        expected->error = INFINITY;
        return;
    }
    double value = expected->value - 256 * floor((expected->value + 128.5) / 256);
    double other = value + (value < 0 ? 256 : -256);
    bool is_at_seam = fabs(other - got) <= 0.5 + expected->error;
    expected->value = is_at_seam ? got : value;
}

const FaultKind CAST_WRAPS = {CAUSE_UNSATURATED_CAST,
                              TENSOR(Y),
                              .forms_at = one_at_quantizer,
                              TEXTS("codes that wrap round past the ends of int8"),
                              .prepare = casts_to_int8_unclamped,
                              .adjust = wrapped};

static bool casts_to_float_unclamped(Trial *trial) {
    const Comparison *worst = &trial->seen->comparisons->of[Y];
    leave_out_clamp(trial);
    return !DTYPES[codes_of(trial)].has_no_nan && (!isfinite(worst->got) || !worst->wrong);
}

static void not_finite_beyond_end(const Trial *trial, TensorId tensor, double got,
                                  Estimate *expected) {
    const DtypeInfo *format = &DTYPES[codes_of(trial)];
    double end = format->largest_code + half_ulp(format->largest_code, format);
    if (tensor == Y && !isfinite(got) && fabs(expected->value) + expected->error >= end)
        expected->error = INFINITY;
    else if (tensor == Y && fabs(expected->value) - expected->error > end)
        expected->value = NAN;
}

const FaultKind CAST_OVERFLOWS = {
    CAUSE_UNSATURATED_CAST,
    TENSOR(Y),
    .forms_at = one_at_quantizer,
    TEXTS("codes that are NaN or infinite exactly where they should saturate"),
    .prepare = casts_to_float_unclamped,
    .adjust = not_finite_beyond_end,
    .unrefutable = true};

enum { TOWARDS_ZERO, DOWNWARDS, TRUNCATIONS };

static int truncations_at(const StageInfo *stage) {
    return one_at_quantizer(stage) * TRUNCATIONS;
}

static double code_short_of(const Trial *trial, double value) {
    const Formula *formula = &trial->computation.formula;
    double within = MAX(MIN(value, formula->highest), formula->lowest);
    double spacing = 2 * half_ulp(within, &DTYPES[codes_of(trial)]);
    return spacing *
           (trial->form == TOWARDS_ZERO ? trunc(within / spacing) : floor(within / spacing));
}

static void truncated(const Trial *trial, TensorId tensor, double got, Estimate *expected) {
    if (tensor != Y)
        return;
    double least = code_short_of(trial, expected->value - expected->error);
    double most = code_short_of(trial, expected->value + expected->error);
    *expected = (Estimate){MAX(MIN(got, most), least), 0};
}

const FaultKind CAST_TRUNCATES = {
    CAUSE_TRUNCATING_STORE, TENSOR(Y), .forms_at = truncations_at,
    TEXTS("codes that are rounded towards zero", "codes that are rounded down"),
    .adjust = truncated};
