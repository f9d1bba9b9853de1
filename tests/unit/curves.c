/* The activations against MPFR, and their slopes against its differences. */
#include "oracle/curves.h"

#include <mpfr.h>

#include "unit.h"

enum { BITS = 400 };

static void sigmoid(mpfr_t to, const mpfr_t v) {
    mpfr_neg(to, v, MPFR_RNDN);
    mpfr_exp(to, to, MPFR_RNDN);
    mpfr_add_ui(to, to, 1, MPFR_RNDN);
    mpfr_ui_div(to, 1, to, MPFR_RNDN);
}

static void erf_share(mpfr_t to, const mpfr_t v) {
    mpfr_sqrt_ui(to, 2, MPFR_RNDN);
    mpfr_div(to, v, to, MPFR_RNDN);
    mpfr_erf(to, to, MPFR_RNDN);
    mpfr_add_ui(to, to, 1, MPFR_RNDN);
    mpfr_div_ui(to, to, 2, MPFR_RNDN);
}

static void tanh_share(mpfr_t to, const mpfr_t v) {
    mpfr_pow_ui(to, v, 3, MPFR_RNDN);
    mpfr_mul_d(to, to, 0.044715, MPFR_RNDN);
    mpfr_add(to, to, v, MPFR_RNDN);
    mpfr_mul_d(to, to, sqrt(2 / M_PI), MPFR_RNDN);
    mpfr_tanh(to, to, MPFR_RNDN);
    mpfr_add_ui(to, to, 1, MPFR_RNDN);
    mpfr_div_ui(to, to, 2, MPFR_RNDN);
}

static void exact_value(mpfr_t to, Curve curve, const mpfr_t v) {
    if (curve == CURVE_GELU)
        erf_share(to, v);
    else if (curve == CURVE_GELU_TANH)
        tanh_share(to, v);
    else if (curve == CURVE_RELU)
        mpfr_set_si(to, mpfr_sgn(v) > 0, MPFR_RNDN);
    else
        sigmoid(to, v);
    if (curve != CURVE_SIGMOID)
        mpfr_mul(to, to, v, MPFR_RNDN);
}

static void find_exact(Curve curve, double at, double *value, double *slope) {
    const double step = 0x1p-150;
    mpfr_t v;
    mpfr_t here;
    mpfr_t ahead;
    mpfr_inits2(BITS, v, here, ahead, (mpfr_ptr)NULL);
    mpfr_set_d(v, at, MPFR_RNDN);
    exact_value(here, curve, v);
    mpfr_add_d(v, v, step, MPFR_RNDN);
    exact_value(ahead, curve, v);
    mpfr_sub(ahead, ahead, here, MPFR_RNDN);
    *value = mpfr_get_d(here, MPFR_RNDN);
    *slope = mpfr_get_d(ahead, MPFR_RNDN) / step;
    mpfr_clears(v, here, ahead, (mpfr_ptr)NULL);
}

/* `from` is where the exact curve is taken, within `error` of the input. */
static void assert_within(double share, Curve curve, const Precision *precision, Estimate in,
                          double from) {
    Estimate value;
    Estimate slope;
    double exact_value = 0;
    double exact_slope = 0;
    curve_apply(curve, precision, (Bounded){&in.value, &in.error}, 1,
                (Bounded){&value.value, &value.error}, (Bounded){&slope.value, &slope.error});
    find_exact(curve, from, &exact_value, &exact_slope);
    ck_assert_msg(fabs(value.value - exact_value) <= share * value.error, "at %.17g", from);
    ck_assert_msg(fabs(slope.value - exact_slope) <= share * slope.error, "slope at %.17g", from);
}

START_TEST(a_curve_is_exact_and_carries_the_error_of_its_input) {
    const double error = 1.0 / 32;
    Solved s;
    solve(&s, "layer_norm/f64/1x2", &(Settings){0});
    Precision precision = computation_of(&s.data).precision;
    for (int i = -500; i < 500; i++) {
        double v = sinh((i + 0.5) / 60); /* dense about zero, and out to where exp overflows */
        assert_within(0.5, _i, &precision, (Estimate){v, 0}, v);
        assert_within(1, _i, &precision, (Estimate){v, error}, v + 0.999 * error);
        assert_within(1, _i, &precision, (Estimate){v, error}, v - 0.999 * error);
    }
    case_data_close(&s.data);
    mpfr_free_cache();
}
END_TEST

void add_curve_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_curve_is_exact_and_carries_the_error_of_its_input, CURVE_SILU,
                        CURVE_SIGMOID + 1);
}
