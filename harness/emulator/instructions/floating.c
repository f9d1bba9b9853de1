/* Each operation is done on doubles and rounded again to its type. That gives the same as rounding
 * once: in one direction always, and to nearest because a double has over twice the digits. */
#include "emulator/instructions/floating.h"

#include <math.h>

#include "base/simd.h"
#include "emulator/instructions/float_formats.h"

/* Defines a lane function that applies an expression of a, b and c to each element. */
#define FOR_EACH_ELEMENT(name, expression)                                                         \
    uint64_t name(const Spelling *s, const uint64_t in[MOST_SOURCES]) {                            \
        uint64_t result = 0;                                                                       \
        for (int element = 0; element < TYPES[s->type].elements; element++) {                      \
            double a = float_read(s->type, in[0], element, s->modifiers);                          \
            double b = float_read(s->type, in[1], element, s->modifiers);                          \
            double c = float_read(s->type, in[2], element, s->modifiers);                          \
            (void)b, (void)c;                                                                      \
            result |= float_write(s->type, (expression), element, s->modifiers);                   \
        }                                                                                          \
        return result;                                                                             \
    }

/* A fused sum can lie too near a tie for a double to tell the side. So an inexact one is given an
 * odd last digit, which keeps it off the tie. The product of narrower numbers is exact. */
static double fused(const Spelling *s, double a, double b, double c) {
    if (s->type == TYPE_F64 || (s->modifiers & DIRECTED_ROUNDING))
        return fma(a, b, c);
    double product = a * b;
    double sum = product + c;
    double part_of_c = sum - product;
    double error = (product - (sum - part_of_c)) + (c - part_of_c);
    if (!isfinite(sum) || error == 0 || (bits_of(sum) & 1))
        return sum;
    return nextafter(sum, copysign(INFINITY, error));
}

/* -0 counts as less than +0. */
static double extreme(const Spelling *s, double a, double b, bool wants_least) {
    if (isnan(a) || isnan(b)) {
        if ((s->modifiers & NAN_WINS) || (isnan(a) && isnan(b)))
            return b + a;
        return isnan(a) ? b : a;
    }
    bool a_is_less = a == b ? signbit(a) != 0 : a < b;
    return a_is_less == wants_least ? a : b;
}

/* It multiplies by the reciprocal, which past this divisor is flushed to zero. */
static double approximate_quotient(double a, double b) {
    return fabs(b) > 0x1p126 ? a * copysign(0, b) : a / b;
}

/* tanh.approx has 11 good bits. With all 24, a kernel that rests on it would pass here and fail on
 * a GPU. */
static double rough_tanh(double a) {
    enum { KEPT_BITS = 12 };
    int exponent = 0;
    double fraction = frexp(tanh(a), &exponent);
    return fabs(a) < 0x1p-12 ? a
                             : ldexp(nearbyint(ldexp(fraction, KEPT_BITS)), exponent - KEPT_BITS);
}

/* The quick f64 reciprocals read and write only the upper word. */
static double upper_word(double value) {
    return double_from(bits_of(value) >> 32 << 32);
}

FOR_EACH_ELEMENT (floating_add, a + b)
    static FOR_EACH_ELEMENT (
        subtract,
        a - b) static FOR_EACH_ELEMENT (multiply,
                                        (a * b)) static FOR_EACH_ELEMENT (multiply_add, fused(s, a,
                                                                                              b,
                                                                                              c)) static FOR_EACH_ELEMENT (divide, a / b) static FOR_EACH_ELEMENT (divide_approximately, approximate_quotient(a, b)) static FOR_EACH_ELEMENT (negate, isnan(a) ? a + a : -a) static FOR_EACH_ELEMENT (absolute, isnan(a) ? a + a
                                                                                                                                                                                                                                                                                                                         : fabs(
                                                                                                                                                                                                                                                                                                                               a)) static FOR_EACH_ELEMENT (least,
                                                                                                                                                                                                                                                                                                                                                            extreme(s, a, b, true)) static FOR_EACH_ELEMENT (greatest,
                                                                                                                                                                                                                                                                                                                                                                                                             extreme(
                                                                                                                                                                                                                                                                                                                                                                                                                 s,
                                                                                                                                                                                                                                                                                                                                                                                                                 a,
                                                                                                                                                                                                                                                                                                                                                                                                                 b, false)) static FOR_EACH_ELEMENT (reciprocal, 1 / a) static FOR_EACH_ELEMENT (root,
                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                 sqrt(
                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                     a)) static FOR_EACH_ELEMENT (reciprocal_root,
                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                  1 / sqrt(a)) static FOR_EACH_ELEMENT (quick_reciprocal, upper_word(1 / upper_word(a))) static FOR_EACH_ELEMENT (quick_reciprocal_root,
                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                  upper_word(1 /
                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                             sqrt(upper_word(
                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                 a)))) static FOR_EACH_ELEMENT (power_of_two, exp2(a)) static FOR_EACH_ELEMENT (logarithm, log2(a)) static FOR_EACH_ELEMENT (sine, sin(a)) static FOR_EACH_ELEMENT (cosine,
                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                    cos(a)) static FOR_EACH_ELEMENT (hyperbolic_tangent,
                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                     rough_tanh(
                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                                         a))

        /* The sign of the first source goes on the second. */
        static uint64_t copy_sign(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
        uint64_t magnitude = low_bits(TYPES[s->type].bits - 1);
        return (in[0] & ~magnitude) | (in[1] & magnitude);
    }

#define ROUNDINGS "{.rn,.rz,.rm,.rp}"
#define ANY_ROUNDING "{,.rn,.rz,.rm,.rp}"
#define EVERY_SUM_OR_PRODUCT(opcode, function)                                                     \
    COMPUTED(opcode ANY_ROUNDING "{,.ftz}{,.sat}.f32", "T=TT", function),                          \
        COMPUTED(opcode ANY_ROUNDING ".f64", "T=TT", function),                                    \
        COMPUTED(opcode "{,.rn}{,.ftz}{,.sat}{.f16,.f16x2}", "T=TT", function),                    \
        COMPUTED(opcode "{,.rn}{.bf16,.bf16x2}", "T=TT", function)
#define EVERY_TYPE "{.f32,.ftz.f32,.f16,.ftz.f16,.f16x2,.ftz.f16x2,.bf16,.bf16x2}"

const FormFamily FLOATING_FORMS[] = {
    EVERY_SUM_OR_PRODUCT("add", floating_add),
    EVERY_SUM_OR_PRODUCT("sub", subtract),
    EVERY_SUM_OR_PRODUCT("mul", multiply),
    COMPUTED("{fma,mad}" ROUNDINGS "{,.ftz}{,.sat}.f32", "T=TTT", multiply_add),
    COMPUTED("{fma,mad}" ROUNDINGS ".f64", "T=TTT", multiply_add),
    COMPUTED("fma.rn{,.ftz}{,.sat,.relu}{.f16,.f16x2}", "T=TTT", multiply_add),
    COMPUTED("fma.rn{,.relu}{.bf16,.bf16x2}", "T=TTT", multiply_add),
    COMPUTED("div" ROUNDINGS "{.f32,.ftz.f32,.f64}", "T=TT", divide),
    COMPUTED("div.full{,.ftz}.f32", "T=TT", divide),
    COMPUTED("div.approx{,.ftz}.f32", "T=TT", divide_approximately),
    COMPUTED("neg" EVERY_TYPE, "T=T", negate),
    COMPUTED("neg.f64", "T=T", negate),
    COMPUTED("abs" EVERY_TYPE, "T=T", absolute),
    COMPUTED("abs.f64", "T=T", absolute),
    COMPUTED("min{,.NaN}" EVERY_TYPE, "T=TT", least),
    COMPUTED("min.f64", "T=TT", least),
    COMPUTED("max{,.NaN}" EVERY_TYPE, "T=TT", greatest),
    COMPUTED("max.f64", "T=TT", greatest),
    COMPUTED("copysign{.f32,.f64}", "T=TT", copy_sign),
    COMPUTED("rcp" ROUNDINGS "{.f32,.ftz.f32,.f64}", "T=T", reciprocal),
    COMPUTED("rcp.approx{,.ftz}.f32", "T=T", reciprocal),
    COMPUTED("rcp.approx.ftz.f64", "T=T", quick_reciprocal),
    COMPUTED("sqrt" ROUNDINGS "{.f32,.ftz.f32,.f64}", "T=T", root),
    COMPUTED("sqrt.approx{,.ftz}.f32", "T=T", root),
    COMPUTED("rsqrt.approx{.f32,.ftz.f32,.f64}", "T=T", reciprocal_root),
    COMPUTED("rsqrt.approx.ftz.f64", "T=T", quick_reciprocal_root),
    COMPUTED("ex2.approx{.f32,.ftz.f32,.f16,.f16x2,.ftz.bf16,.ftz.bf16x2}", "T=T", power_of_two),
    COMPUTED("lg2.approx{,.ftz}.f32", "T=T", logarithm),
    COMPUTED("sin.approx{,.ftz}.f32", "T=T", sine),
    COMPUTED("cos.approx{,.ftz}.f32", "T=T", cosine),
    COMPUTED("tanh.approx{.f32,.f16,.f16x2,.bf16,.bf16x2}", "T=T", hyperbolic_tangent),
    {0},
};
