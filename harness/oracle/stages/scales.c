#include "oracle/stages/scales.h"

/* Kernels keep a scale from zero by a floor. The usual ones act where the largest |y| is below
 * this: vLLM's 1/512, DeepSeek's 1e-4, TensorRT-LLM's 1e-6, and a step of at least 1e-5 in e4m3. */
static const double ALL_BUT_ZERO = 5e-3;

VECTORIZED Largest largest_with(Largest so_far, const Formula *formula, Bounded y, int64_t first,
                                int64_t count) {
    double value = so_far.value;
    double least = so_far.least;
    double most = so_far.most;
    double nan_unless_finite = so_far.value * 0;
    bool ignores_sign = formula->ignores_sign;
#pragma omp simd reduction(max : value, least, most) reduction(+ : nan_unless_finite)
    for (int64_t i = first; i < first + count; i++) {
        double size = ignores_sign ? y.value[i] : fabs(y.value[i]);
        double error = y.error[i] < INFINITY ? y.error[i] : INFINITY;
        value = size > value ? size : value;
        least = size - error > least ? size - error : least;
        most = size + error > most ? size + error : most;
        nan_unless_finite += size * 0;
    }
    return isnan(nan_unless_finite) ? (Largest){NAN, NAN, NAN} : (Largest){value, least, most};
}

static double global_scale(const Computation *computation) {
    const Values *given = &computation->inputs.of[GLOBAL_SCALE];
    return given->data ? values_at(given, 0) : 1;
}

double step_of_scale(const Computation *computation, double scale) {
    return computation->formula.inverse_scale ? 1 / scale : scale / global_scale(computation);
}

static double scale_of_step(const Computation *computation, double step) {
    return computation->formula.inverse_scale ? 1 / step : step * global_scale(computation);
}

static double power_below(double value) {
    return value > 0 && value < INFINITY ? ldexp(1, ilogb(value)) : value;
}

/* The step for a largest |y|, before it is stored. */
static double step_for(const Computation *computation, double largest) {
    ScaleFormat format = computation->formula.scale_format;
    double step = largest / computation->formula.qmax;
    if (format == SCALE_E8M0_FLOOR)
        step = power_below(largest) / power_below(computation->formula.qmax);
    else if (SCALE_FORMATS[format].is_power_of_two && step != power_below(step))
        step = 2 * power_below(step);
    return SCALE_FORMATS[format].dtype == E8M0 ? MAX(step, DTYPES[E8M0].least) : step;
}

static Largest within_bound(const Computation *computation, Largest largest) {
    const Values *given = &computation->inputs.of[AMAX_BOUND];
    if (!given->data || computation->formula.ignores_bound)
        return largest;
    double bound = values_at(given, 0);
    return (Largest){MIN(largest.value, bound), MIN(largest.least, bound),
                     MIN(largest.most, bound)};
}

/* The greatest step that a floor accounts for. One of e4m3 may be kept a normal number. */
static double highest_floor(const Computation *computation) {
    double floor = step_for(computation, ALL_BUT_ZERO);
    if (computation->formula.scale_format == SCALE_E4M3)
        return MAX(floor, step_of_scale(computation, DTYPES[E4M3].least));
    return floor;
}

Estimate expected_scale(const Computation *computation, Largest largest, double got) {
    if (isnan(largest.value))
        return (Estimate){NAN, INFINITY};
    largest = within_bound(computation, largest_if_stored(largest, computation->precision.format));
    double rounding = quantizer_rounding(&computation->precision);
    double least = step_for(computation, largest.least * (1 - rounding));
    double most = step_for(computation, largest.most * (1 + rounding));
    double own = step_of_scale(computation, got);
    bool is_floor = own > most && own <= highest_floor(computation);
    bool stands_for_zeros = largest.least <= 0 && got == 1; /* as TransformerEngine has it */
    if (is_floor || stands_for_zeros)
        return (Estimate){got, 0};
    double step = step_for(computation, largest.value);
    bool is_within = own >= least && own <= most;
    if (SCALE_FORMATS[computation->formula.scale_format].is_power_of_two) {
        bool is_right = is_within && own == power_below(own);
        return (Estimate){is_right ? got : scale_of_step(computation, step),
                          most < INFINITY ? 0 : INFINITY};
    }
    if (computation->formula.inverse_scale && least <= 0) /* which has no upper end */
        return (Estimate){is_within ? got : 1 / MAX(most, highest_floor(computation)), 0};
    double due = scale_of_step(computation, step);
    return (Estimate){due, MAX(fabs(scale_of_step(computation, least) - due),
                               fabs(scale_of_step(computation, most) - due))};
}
