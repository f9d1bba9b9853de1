#include "oracle/curves.h"

#include "base/portable_math.h"

/* No smooth curve here is steeper than the first, or bends more than the second. */
static const double MOST_SLOPE = 1.13, MOST_BEND = 0.8;

/* From here on every formula for a share gives 0 or 1, even in f64, so its error stops growing. */
static const double SATURATED = 40;

/* The curves are v * share(v), where the share is a distribution's function. The sigmoid is a share
 * by itself. */
VECTORIZED static void find_shares(Curve curve, const double *v, int64_t count, double *share,
                                   double *density) {
    const double cubic = 0.044715;
    const double quick = 1.702;
    const double twice_root = 2 * M_2_SQRTPI * M_SQRT1_2; /* (1 + tanh t) / 2 is sigmoid(2t) */
    if (curve == CURVE_GELU) {
        normal_distribution(v, count, share, density);
    } else if (curve == CURVE_GELU_TANH) {
        for (int64_t i = 0; i < count; i++)
            share[i] = twice_root * v[i] * (1 + cubic * v[i] * v[i]);
        logistic_distribution(share, count, share, density);
        for (int64_t i = 0; i < count; i++)
            density[i] *= twice_root * (1 + 3 * cubic * MIN(v[i] * v[i], SATURATED * SATURATED));
    } else if (curve == CURVE_QUICK_GELU) {
        for (int64_t i = 0; i < count; i++)
            share[i] = quick * v[i];
        logistic_distribution(share, count, share, density);
        for (int64_t i = 0; i < count; i++)
            density[i] *= quick;
    } else {
        logistic_distribution(v, count, share, density);
    }
}

/* Kernels differ on what is not finite, so it becomes NaN, for which anything may pass. */
IN_VECTORIZED double nan_unless_finite(double v) {
    return v * 0;
}

VECTORIZED static void apply_smooth(Curve curve, const Precision *precision, Bounded in,
                                    int64_t count, Bounded value, Bounded slope) {
    const Precision p = *precision;
    /* 1 + erf and 1 + tanh cancel, so a share's error does not shrink with it. This also covers an
     * exp whose error grows with its argument, as a GPU's does. */
    double e_share = 2 * p.few + p.tanh_error;
    bool is_share = curve == CURVE_SIGMOID;
    find_shares(curve, in.value, count, value.value, slope.value);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        double v = in.value[i];
        double e = in.error ? in.error[i] : 0;
        double share = value.value[i] + nan_unless_finite(v);
        double density = slope.value[i] + nan_unless_finite(v);
        double reach = is_share ? 1 : MIN(fabs(v), SATURATED);
        value.value[i] = is_share ? share : v * share;
        slope.value[i] = is_share ? density : share + v * density;
        double steepest = MIN(fabs(slope.value[i]) + MOST_BEND * e / 2, MOST_SLOPE);
        value.error[i] = steepest * e + reach * e_share + p.few * fabs(value.value[i]) + p.tiny;
        /* A slope far out on either side stays where it is. */
        double bend = fabs(v) - e > SATURATED ? 0 : MOST_BEND * e;
        slope.error[i] = MIN(bend, 2 * MOST_SLOPE) + (1 + reach) * e_share;
    }
}

VECTORIZED static void apply_straight(Curve curve, const Precision *precision, Bounded in,
                                      int64_t count, Bounded value, Bounded slope) {
    /* A backward may read the branch from a stored y, in which less than this has become zero. */
    double vanishes = MAX(precision->format->least * precision->format->roundoff, precision->tiny);
    bool has_kink = curve == CURVE_RELU;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        double v = in.value[i];
        double e = in.error ? in.error[i] : 0;
        slope.value[i] = ((has_kink & (v <= 0)) ? 0 : 1) + nan_unless_finite(v);
        slope.error[i] = (has_kink & !(fabs(v) > e + vanishes)) ? 1 : 0; /* either may be right */
        value.value[i] = v * slope.value[i];
        value.error[i] = (has_kink & (v < -e)) ? 0 : e;
    }
}

void curve_apply(Curve curve, const Precision *precision, Bounded in, int64_t count, Bounded value,
                 Bounded slope) {
    if (curve == CURVE_RELU || curve == CURVE_IDENTITY)
        apply_straight(curve, precision, in, count, value, slope);
    else
        apply_smooth(curve, precision, in, count, value, slope);
}
