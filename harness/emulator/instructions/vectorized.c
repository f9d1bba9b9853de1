#include "emulator/instructions/vectorized.h"

#include <math.h>

#include "base/simd.h"

#define FOUR_BITS(from) 1U << (from), 2U << (from), 4U << (from), 8U << (from)
const LaneSet LANE_BITS[LANES] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                  FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

enum { F32_NAN = 0x7fffffff, F32_INFINITY = 0x7f800000, SHORT_NAN = 0x7fff };
#define F32_SIGN 0x80000000U

IN_VECTORIZED float as_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

IN_VECTORIZED uint32_t as_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

IN_VECTORIZED uint32_t f32_result(float value) {
    return isnan(value) ? F32_NAN : as_bits(value);
}

IN_VECTORIZED float flushed(uint32_t bits) {
    return as_float(bits & F32_INFINITY ? bits : bits & F32_SIGN);
}

/* Of numbers, or of one number and a NaN. The bits of two zeros decide between their signs. */
IN_VECTORIZED uint32_t f32_extreme(uint32_t a, uint32_t b, bool b_wins, uint32_t if_equal) {
    uint32_t chosen = b_wins || isnan(as_float(a)) ? b : a;
    return f32_result(as_float(as_float(a) == as_float(b) ? if_equal : chosen));
}

/* Moved into an f32's fields, an f16 is too small by the difference of their exponents' biases. */
IN_VECTORIZED uint32_t f16_to_f32(uint32_t half) {
    uint32_t magnitude = half & 0x7fff;
    uint32_t normal = (magnitude << 13) + ((127 - 15) << 23);
    uint32_t bits = magnitude < 0x400 ? as_bits((float)(int)magnitude * 0x1p-24F) : normal;
    bits = magnitude == 0x7c00 ? F32_INFINITY : bits;
    return magnitude > 0x7c00 ? F32_NAN : bits | (half & 0x8000) << 16;
}

/* Adding 0.5, whose spacing is that of the least f16, rounds a subnormal one. */
IN_VECTORIZED uint32_t f32_to_f16(uint32_t bits) {
    uint32_t magnitude = bits & ~F32_SIGN;
    uint32_t subnormal = as_bits(as_float(magnitude) + 0.5F) - as_bits(0.5F);
    uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t code = magnitude < as_bits(0x1p-14F) ? subnormal : MIN(normal, 0x7c00);
    return magnitude > F32_INFINITY ? SHORT_NAN : code | (bits & F32_SIGN) >> 16;
}

IN_VECTORIZED uint32_t f32_to_bf16(uint32_t bits) {
    return (bits & ~F32_SIGN) > F32_INFINITY ? SHORT_NAN : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* A double holds both numbers, and their quotient closely enough to have the right whole part. */
IN_VECTORIZED uint32_t u32_quotient(uint32_t a, uint32_t b) {
    return (uint32_t)((double)a / (double)MAX(b, 1));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types

/* Defines a warp function from an expression of a lane's sources, a[i], b[i] and c[i]. */
#define BY_LANE(attribute, name, Result, A, B, expression)                                         \
    attribute static void name(void *to, const void *first, const void *second,                    \
                               const void *third) {                                                \
        Result *result = to;                                                                       \
        const A *a = first, *c = third;                                                            \
        const B *b = second;                                                                       \
        (void)b, (void)c;                                                                          \
        _Pragma("omp simd") for (int i = 0; i < LANES; i++) result[i] = (Result)(expression);      \
    }

#define CONVERT(name, Result, A, expression) BY_LANE(VECTORIZED, name, Result, A, A, expression)
#define NARROW(name, expression) CONVERT(name, uint32_t, uint32_t, expression)
#define WIDE(name, expression) CONVERT(name, uint64_t, uint64_t, expression)
#define WIDE_SHIFT(name, expression)                                                               \
    BY_LANE(VECTORIZED, name, uint64_t, uint64_t, uint32_t, expression)

#define COMPARE(name, Source, expression)                                                          \
    VECTORIZED static void name(void *to, const void *first, const void *second,                   \
                                const void *third) {                                               \
        const Source *a = first, *b = second;                                                      \
        LaneSet set = 0;                                                                           \
        (void)third;                                                                               \
        _Pragma("omp simd reduction(| : set)") for (int i = 0; i < LANES; i++) set |=              \
            LANE_BITS[i] & -(LaneSet)(expression);                                                 \
        *(LaneSet *)to = set;                                                                      \
    }

#define ORDERINGS(suffix, Source, x, y)                                                            \
    COMPARE(lt_##suffix, Source, x < y)                                                            \
    COMPARE(le_##suffix, Source, x <= y)                                                           \
    COMPARE(gt_##suffix, Source, x > y)                                                            \
    COMPARE(ge_##suffix, Source, x >= y)

#define FLOAT_COMPARISONS(suffix, Source, x, y)                                                    \
    ORDERINGS(suffix, Source, x, y)                                                                \
    COMPARE(eq_##suffix, Source, x == y)                                                           \
    COMPARE(neu_##suffix, Source, x != y)                                                          \
    COMPARE(ltu_##suffix, Source, !(x >= y))                                                       \
    COMPARE(leu_##suffix, Source, !(x > y))                                                        \
    COMPARE(gtu_##suffix, Source, !(x <= y))                                                       \
    COMPARE(geu_##suffix, Source, !(x < y))

#define ON_PREDICATES(name, expression)                                                            \
    static void name(void *to, const void *first, const void *second, const void *third) {         \
        const LaneSet *a = first, *b = second;                                                     \
        (void)b, (void)third;                                                                      \
        *(LaneSet *)to = (expression);                                                             \
    }

// NOLINTEND(bugprone-macro-parentheses)

#define IS_CHOSEN (*(const LaneSet *)third & LANE_BITS[i])
#define FA as_float(a[i])
#define FB as_float(b[i])
#define DA double_from(a[i])
#define DB double_from(b[i])

ON_PREDICATES(copy_pred, *a)
ON_PREDICATES(and_pred, (*a & *b))
ON_PREDICATES(or_pred, *a | *b)
ON_PREDICATES(xor_pred, *a ^ *b)
ON_PREDICATES(not_pred, ~*a)

NARROW(copy_32, a[i])
NARROW(low_16, a[i] & 0xffff)
NARROW(select_32, IS_CHOSEN ? a[i] : b[i])
NARROW(add_32, a[i] + b[i])
NARROW(sub_32, a[i] - b[i])
NARROW(neg_32, -a[i])
NARROW(mul_32, a[i] * b[i])
NARROW(mad_32, a[i] * b[i] + c[i])
NARROW(mul_hi_u32, (uint64_t)a[i] * b[i] >> 32)
NARROW(div_u32, b[i] ? u32_quotient(a[i], b[i]) : UINT32_MAX)
NARROW(rem_u32, b[i] ? a[i] - u32_quotient(a[i], b[i]) * b[i] : UINT32_MAX)
NARROW(and_32, a[i] & b[i])
NARROW(or_32, a[i] | b[i])
NARROW(xor_32, a[i] ^ b[i])
NARROW(not_32, ~a[i])
NARROW(shl_32, b[i] < 32 ? a[i] << (b[i] & 31) : 0)
NARROW(shr_u32, b[i] < 32 ? a[i] >> (b[i] & 31) : 0)
NARROW(shr_s32, (int32_t)a[i] >> MIN(b[i], 31))
CONVERT(min_s32, int32_t, int32_t, MIN(a[i], b[i]))
CONVERT(max_s32, int32_t, int32_t, MAX(a[i], b[i]))

WIDE(copy_64, a[i])
WIDE(select_64, IS_CHOSEN ? a[i] : b[i])
WIDE(add_64, a[i] + b[i])
WIDE(sub_64, a[i] - b[i])
WIDE(neg_64, -a[i])
WIDE(mul_64, a[i] * b[i])
WIDE(mad_64, a[i] * b[i] + c[i])
WIDE(and_64, a[i] & b[i])
WIDE(or_64, a[i] | b[i])
WIDE(xor_64, a[i] ^ b[i])
WIDE(not_64, ~a[i])
WIDE_SHIFT(shl_64, b[i] < 64 ? a[i] << (b[i] & 63) : 0)
WIDE_SHIFT(shr_u64, b[i] < 64 ? a[i] >> (b[i] & 63) : 0)
WIDE_SHIFT(shr_s64, (int64_t)a[i] >> MIN(b[i], 63))
CONVERT(mul_wide_u32, uint64_t, uint32_t, (uint64_t)a[i] * b[i])
CONVERT(mul_wide_s32, int64_t, int32_t, (int64_t)a[i] * b[i])
CONVERT(u32_to_64, uint64_t, uint32_t, a[i])
CONVERT(s32_to_64, int64_t, int32_t, a[i])
CONVERT(low_32, uint32_t, uint64_t, a[i])

NARROW(add_f32, f32_result(FA + FB))
NARROW(sub_f32, f32_result(FA - FB))
NARROW(mul_f32, f32_result((FA * FB)))
NARROW(div_f32, f32_result(FA / FB))
NARROW(rcp_f32, f32_result(1 / FA))
NARROW(sqrt_f32, f32_result(sqrtf(FA)))
NARROW(rsqrt_f32, f32_result((float)(1 / sqrt((double)FA))))
NARROW(neg_f32, f32_result(-FA))
NARROW(abs_f32, f32_result(fabsf(FA)))
NARROW(min_f32, f32_extreme(a[i], b[i], FB < FA, a[i] | b[i]))
NARROW(max_f32, f32_extreme(a[i], b[i], FB > FA, a[i] & b[i]))
NARROW(add_ftz, f32_result(flushed(as_bits(flushed(a[i]) + flushed(b[i])))))
NARROW(sub_ftz, f32_result(flushed(as_bits(flushed(a[i]) - flushed(b[i])))))
NARROW(s32_to_f32, as_bits((float)(int32_t)a[i]))
NARROW(from_f16, f16_to_f32(a[i]))
NARROW(to_f16, f32_to_f16(a[i]))
NARROW(to_f16_pair, f32_to_f16(a[i]) << 16 | f32_to_f16(b[i]))
NARROW(to_bf16, f32_to_bf16(a[i]))
NARROW(to_bf16_pair, f32_to_bf16(a[i]) << 16 | f32_to_bf16(b[i]))
CONVERT(f32_to_f64, uint64_t, uint32_t, bits_of(FA))
CONVERT(f64_to_f32, uint32_t, uint64_t, as_bits((float)DA))
CONVERT(s64_to_f32, uint32_t, int64_t, as_bits((float)a[i]))

WIDE(add_f64, bits_of(DA + DB))
WIDE(sub_f64, bits_of(DA - DB))
WIDE(mul_f64, bits_of((DA * DB)))
WIDE(div_f64, bits_of(DA / DB))

#define FUSED(name, Word, expression)                                                              \
    BY_LANE(VECTORIZED_WITH_FMA, name, Word, Word, Word, expression)
FUSED(fma_f32, uint32_t, f32_result(fmaf(FA, FB, as_float(c[i]))))
FUSED(product_minus_f32, uint32_t, f32_result(fmaf(FA, FB, -as_float(c[i]))))
FUSED(minus_product_f32, uint32_t, f32_result(fmaf(-FA, FB, as_float(c[i]))))
FUSED(fma_f64, uint64_t, bits_of(fma(DA, DB, double_from(c[i]))))
FUSED(product_minus_f64, uint64_t, bits_of(fma(DA, DB, -double_from(c[i]))))
FUSED(minus_product_f64, uint64_t, bits_of(fma(-DA, DB, double_from(c[i]))))

WarpFunction *const FUSED_F32[FUSION_COUNT] = {fma_f32, product_minus_f32, minus_product_f32};
WarpFunction *const FUSED_F64[FUSION_COUNT] = {fma_f64, product_minus_f64, minus_product_f64};

COMPARE(eq_32, uint32_t, a[i] == b[i])
COMPARE(ne_32, uint32_t, a[i] != b[i])
COMPARE(eq_64, uint64_t, a[i] == b[i])
COMPARE(ne_64, uint64_t, a[i] != b[i])
ORDERINGS(u32, uint32_t, a[i], b[i])
ORDERINGS(s32, int32_t, a[i], b[i])
ORDERINGS(u64, uint64_t, a[i], b[i])
ORDERINGS(s64, int64_t, a[i], b[i])
FLOAT_COMPARISONS(f32, uint32_t, FA, FB)
FLOAT_COMPARISONS(f64, uint64_t, DA, DB)

/* clang-format off */
#define ORDERING_ROWS(type) \
    {"setp.lt." #type, lt_##type}, {"setp.le." #type, le_##type}, \
    {"setp.gt." #type, gt_##type}, {"setp.ge." #type, ge_##type}
#define FLOAT_COMPARISON_ROWS(type) ORDERING_ROWS(type), \
    {"setp.eq." #type, eq_##type}, {"setp.neu." #type, neu_##type}, \
    {"setp.ltu." #type, ltu_##type}, {"setp.leu." #type, leu_##type}, \
    {"setp.gtu." #type, gtu_##type}, {"setp.geu." #type, geu_##type}

/* A 16-bit register holds zeros above its bits, so some 32-bit functions serve it too. */
const VectorizedFamily VECTORIZED_FORMS[] = {
    {"mov.pred", copy_pred}, {"and.pred", and_pred}, {"or.pred", or_pred},
    {"xor.pred", xor_pred}, {"not.pred", not_pred},

    {"mov{.b16,.u16,.s16,.b32,.u32,.s32,.f32}", copy_32}, {"cvt{.u32,.s32}.u16", copy_32},
    {"cvt.u16.u32", low_16}, {"selp{.b16,.u16,.s16,.b32,.u32,.s32,.f32}", select_32},
    {"add{.u32,.s32}", add_32}, {"sub{.u32,.s32}", sub_32}, {"neg.s32", neg_32},
    {"mul.lo{.u32,.s32}", mul_32}, {"mad.lo{.u32,.s32}", mad_32}, {"mul.hi.u32", mul_hi_u32},
    {"div.u32", div_u32}, {"rem.u32", rem_u32},
    {"and{.b16,.b32}", and_32}, {"or{.b16,.b32}", or_32}, {"xor{.b16,.b32}", xor_32},
    {"not.b32", not_32}, {"shl.b32", shl_32}, {"shr{.u16,.b32,.u32}", shr_u32},
    {"shr.s32", shr_s32}, {"min.s32", min_s32}, {"max.s32", max_s32},

    {"mov{.b64,.u64,.s64,.f64}", copy_64}, {"cvta{,.to}{.global,.local,.param}.u64", copy_64},
    {"selp{.b64,.u64,.s64,.f64}", select_64},
    {"add{.u64,.s64}", add_64}, {"sub{.u64,.s64}", sub_64}, {"neg.s64", neg_64},
    {"mul.lo{.u64,.s64}", mul_64}, {"mad.lo{.u64,.s64}", mad_64},
    {"and.b64", and_64}, {"or.b64", or_64}, {"xor.b64", xor_64}, {"not.b64", not_64},
    {"shl.b64", shl_64}, {"shr{.b64,.u64}", shr_u64}, {"shr.s64", shr_s64},
    {"mul.wide.u32", mul_wide_u32}, {"mul.wide.s32", mul_wide_s32},
    {"cvt{.u64,.s64}.u32", u32_to_64}, {"cvt{.u64,.s64}.s32", s32_to_64},
    {"cvt{.u32,.s32}{.u64,.s64}", low_32},

    {"add{,.rn}.f32", add_f32}, {"sub{,.rn}.f32", sub_f32}, {"mul{,.rn}.f32", mul_f32},
    {"add{,.rn}.ftz.f32", add_ftz}, {"sub{,.rn}.ftz.f32", sub_ftz}, {"fma.rn.f32", fma_f32},
    {"div{.rn,.full}.f32", div_f32}, {"rcp{.rn,.approx}.f32", rcp_f32},
    {"sqrt{.rn,.approx}.f32", sqrt_f32}, {"rsqrt.approx.f32", rsqrt_f32},
    {"neg.f32", neg_f32}, {"abs.f32", abs_f32}, {"min.f32", min_f32}, {"max.f32", max_f32},
    {"cvt.rn.f32.s32", s32_to_f32}, {"cvt.rn.f32.s64", s64_to_f32}, {"cvt.f32.f16", from_f16},
    {"cvt.rn.f16.f32", to_f16}, {"cvt.rn.f16x2.f32", to_f16_pair},
    {"cvt.rn.bf16.f32", to_bf16}, {"cvt.rn.bf16x2.f32", to_bf16_pair},
    {"cvt.f64.f32", f32_to_f64}, {"cvt.rn.f32.f64", f64_to_f32},

    {"add{,.rn}.f64", add_f64}, {"sub{,.rn}.f64", sub_f64}, {"mul{,.rn}.f64", mul_f64},
    {"div.rn.f64", div_f64}, {"fma.rn.f64", fma_f64},

    {"setp.eq{.b16,.u16,.s16,.b32,.u32,.s32}", eq_32}, {"setp.eq{.b64,.u64,.s64}", eq_64},
    {"setp.ne{.b16,.u16,.s16,.b32,.u32,.s32}", ne_32}, {"setp.ne{.b64,.u64,.s64}", ne_64},
    ORDERING_ROWS(u32), ORDERING_ROWS(s32), ORDERING_ROWS(u64), ORDERING_ROWS(s64),
    FLOAT_COMPARISON_ROWS(f32), FLOAT_COMPARISON_ROWS(f64),
    {0},
};
/* clang-format on */
