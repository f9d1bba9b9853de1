#include "emulator/instructions/conversions.h"

#include <math.h>

#include "base/simd.h"
#include "emulator/instructions/float_formats.h"

/* In cvt, .ftz is only about an f32. */
static uint32_t modifiers_for(const Spelling *s, Type type) {
    return type == TYPE_F32 ? s->modifiers : s->modifiers & ~FLUSHES;
}

static double source_value(const Spelling *s, uint64_t bits, int element) {
    return float_read(s->source_type, bits, element, modifiers_for(s, s->source_type));
}

static uint64_t result_bits(const Spelling *s, double value, int element) {
    return float_write(s->type, value, element, modifiers_for(s, s->type));
}

static __int128 integer_source(const Spelling *s, uint64_t bits) {
    uint64_t value = extended(s->source_type, bits);
    return TYPES[s->source_type].is_signed ? (__int128)(int64_t)value : (__int128)value;
}

static uint64_t clamped(Type type, __int128 value) {
    __int128 greatest = low_bits(TYPES[type].bits - TYPES[type].is_signed);
    __int128 least = TYPES[type].is_signed ? -greatest - 1 : 0;
    return (uint64_t)MAX(MIN(value, greatest), least);
}

static uint64_t integer_to_integer(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    __int128 value = integer_source(s, in[0]);
    return s->modifiers & SATURATES ? clamped(s->type, value) : extended(s->type, (uint64_t)value);
}

static uint64_t integer_to_float(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    __int128 value = integer_source(s, in[0]);
    /* On the way to a narrower type, one bit stands for all those that a double cannot hold. */
    const int64_t dropped = (1 << 11) - 1;
    bool is_long = value >> 53 != 0 && value >> 53 != -1;
    if (s->type != TYPE_F64 && is_long && (value & dropped))
        value = (value & ~dropped) | (dropped + 1);
    return result_bits(s, value <= INT64_MAX ? (double)(int64_t)value : (double)(uint64_t)value, 0);
}

static uint64_t float_to_integer(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    double value = float_to_whole(source_value(s, in[0], 0), s->modifiers);
    if (!isnan(value))
        return clamped(s->type, (__int128)MAX(MIN(value, 0x1p64), -0x1p64));
    bool gives_top_bit = s->source_type == TYPE_F64 || TYPES[s->type].bits == 64;
    return gives_top_bit ? extended(s->type, UINT64_C(1) << (TYPES[s->type].bits - 1)) : 0;
}

/* To and from f64 a NaN is made quiet, and keeps its sign and the top of its payload. */
static uint64_t carried_nan(const Spelling *s, double nan) {
    const TypeInfo *to = &TYPES[s->type];
    uint64_t bits = bits_of(nan);
    if (s->source_type == TYPE_F32 && (s->modifiers & FLUSHES))
        bits = bits_of(float_read(TYPE_F32, float_write(TYPE_F32, nan, 0, 0), 0, 0));
    uint64_t payload = (bits & low_bits(52)) >> (52 - to->fraction_bits);
    uint64_t quiet_nan = low_bits(to->exponent_bits + 1) << (to->fraction_bits - 1);
    return bits >> 63 << (to->bits - 1) | quiet_nan | payload;
}

static uint64_t float_to_float(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    bool has_f64 = s->type == TYPE_F64 || s->source_type == TYPE_F64;
    if (has_f64 && !(s->modifiers & SATURATES) && isnan(source_value(s, in[0], 0)))
        return carried_nan(s, source_value(s, in[0], 0));
    if (s->type == TYPE_F32 && s->source_type == TYPE_BF16) /* which leaves a NaN as it is */
        return in[0] << 16;
    uint64_t result = 0;
    for (int element = 0; element < TYPES[s->type].elements; element++) {
        double value = source_value(s, in[0], element);
        if (s->modifiers & TO_WHOLE)
            value = float_to_whole(value, s->modifiers);
        result |= result_bits(s, value, element);
    }
    return result;
}

/* The first source goes in the upper half. */
static uint64_t floats_to_pair(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return result_bits(s, source_value(s, in[0], 0), 1) |
           result_bits(s, source_value(s, in[1], 0), 0);
}

#define INTEGERS "{.u8,.u16,.u32,.u64,.s8,.s16,.s32,.s64}"
#define WORDS "{.u16,.u32,.u64,.s16,.s32,.s64}"
#define ROUNDINGS "{.rn,.rz,.rm,.rp}"
#define WHOLE_ROUNDINGS "{.rni,.rzi,.rmi,.rpi}"

const FormFamily CONVERSION_FORMS[] = {
    COMPUTED("cvt" INTEGERS INTEGERS, "T=S", integer_to_integer),
    COMPUTED("cvt.sat{.u8,.s8,.u16,.s16}{.u32,.s32}", "T=S", integer_to_integer),
    COMPUTED("cvt.sat{.u32.s32,.s32.u32,.s8.s16,.u8.s16,.u32.u64,.s32.s64}", "T=S",
             integer_to_integer),
    COMPUTED("cvt" ROUNDINGS "{.f16,.f32,.f64}" INTEGERS, "T=S", integer_to_float),
    COMPUTED("cvt" ROUNDINGS ".bf16" WORDS, "T=S", integer_to_float),
    COMPUTED("cvt" WHOLE_ROUNDINGS INTEGERS "{.f16,.f32,.f64}", "T=S", float_to_integer),
    COMPUTED("cvt" WHOLE_ROUNDINGS ".ftz" INTEGERS ".f32", "T=S", float_to_integer),
    COMPUTED("cvt" WHOLE_ROUNDINGS ".sat{.u8,.s8,.s16,.s32}.f32", "T=S", float_to_integer),
    COMPUTED("cvt" WHOLE_ROUNDINGS WORDS ".bf16", "T=S", float_to_integer),
    COMPUTED("cvt" WHOLE_ROUNDINGS "{.f16.f16,.bf16.bf16,.f32.f32,.ftz.f32.f32,.f64.f64}", "T=S",
             float_to_float),
    COMPUTED("cvt{.sat.f32.f32,.ftz.sat.f32.f32,.ftz.f32.f32,.sat.f64.f64}", "T=S", float_to_float),
    COMPUTED("cvt{.f32.f16,.f32.bf16,.f64.f16,.f64.bf16,.f64.f32,.ftz.f64.f32}", "T=S",
             float_to_float),
    COMPUTED("cvt" ROUNDINGS "{.f32.f64,.ftz.f32.f64,.f16.f64,.bf16.f64,.f16.f32,.bf16.f32}", "T=S",
             float_to_float),
    COMPUTED("cvt.rn{.f16.bf16,.bf16.f16}", "T=S", float_to_float),
    COMPUTED("cvt{.rn,.rz}{.relu,.satfinite,.relu.satfinite}{.f16,.bf16}.f32", "T=S",
             float_to_float),
    COMPUTED("cvt{.rn,.rz}{,.relu}{,.satfinite}{.f16x2,.bf16x2}.f32", "T=SS", floats_to_pair),
    COMPUTED("cvt.rn.satfinite{,.relu}{.e4m3x2,.e5m2x2}.f32", "T=SS", floats_to_pair),
    COMPUTED("cvt.rn.satfinite{,.relu}{.e4m3x2,.e5m2x2}.f16x2", "T=S", float_to_float),
    COMPUTED("cvt.rn{,.relu}.f16x2{.e4m3x2,.e5m2x2}", "T=S", float_to_float),
    {0},
};
