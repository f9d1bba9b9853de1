#include "emulator/instructions/comparisons.h"

#include <math.h>

#include "emulator/instructions/float_formats.h"

static uint32_t outcome(const Spelling *s, const uint64_t in[MOST_SOURCES], int element) {
    Type type = s->source_type;
    if (type_is_floating(type)) {
        double a = float_read(type, in[0], element, s->modifiers);
        double b = float_read(type, in[1], element, s->modifiers);
        if (isunordered(a, b))
            return IF_UNORDERED;
        return a == b ? IF_EQUAL : (a < b ? IF_LESS : IF_GREATER);
    }
    uint64_t a = extended(type, in[0]);
    uint64_t b = extended(type, in[1]);
    bool is_less = TYPES[type].is_signed ? (int64_t)a < (int64_t)b : a < b;
    return a == b ? IF_EQUAL : (is_less ? IF_LESS : IF_GREATER);
}

static bool holds(const Spelling *s, const uint64_t in[MOST_SOURCES], int element) {
    return s->modifiers & outcome(s, in, element);
}

static uint64_t combined(const Spelling *s, bool value, bool other) {
    if (s->modifiers & WITH_AND)
        return value && other;
    if (s->modifiers & WITH_OR)
        return value || other;
    return s->modifiers & WITH_XOR ? value != other : value;
}

/* Bit 1 is for a second destination: the opposite, or of a pair the upper comparison. */
static uint64_t set_predicate(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    bool first = holds(s, in, 0);
    bool second = TYPES[s->source_type].elements == 2 ? holds(s, in, 1) : !first;
    return combined(s, first, in[2]) | combined(s, second, in[2]) << 1;
}

/* True is 1.0 in a floating type, and all ones in an integer. */
static uint64_t set_value(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    int elements = MAX(TYPES[s->source_type].elements, 1);
    int bits = TYPES[s->type].bits / elements;
    uint64_t result = 0;
    for (int element = 0; element < elements; element++)
        if (holds(s, in, element))
            result |= type_is_floating(s->type) ? float_write(s->type, 1, element, 0)
                                                : low_bits(bits) << bits * element;
    return result;
}

static uint64_t select_value(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return extended(s->type, in[2] ? in[0] : in[1]);
}

static int class_of(const Spelling *s, uint64_t bits) {
    return fpclassify(float_read(s->type, bits, 0, 0));
}

static uint64_t is_finite(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return class_of(s, in[0]) != FP_INFINITE && class_of(s, in[0]) != FP_NAN;
}

static uint64_t is_infinite(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return class_of(s, in[0]) == FP_INFINITE;
}

static uint64_t is_number(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return class_of(s, in[0]) != FP_NAN;
}

static uint64_t is_nan(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return class_of(s, in[0]) == FP_NAN;
}

#define ORDERED "{.eq,.ne,.lt,.le,.gt,.ge}"
#define FLOATING "{.eq,.ne,.lt,.le,.gt,.ge,.equ,.neu,.ltu,.leu,.gtu,.geu,.num,.nan}"
#define COMBINED "{.and,.or,.xor}"

const FormFamily COMPARISON_FORMS[] = {
    COMPUTED("setp{.eq,.ne}{.b16,.b32,.b64}", "p=TT", set_predicate),
    COMPUTED("setp" ORDERED "{.u16,.u32,.u64,.s16,.s32,.s64}", "p=TT", set_predicate),
    COMPUTED("setp{.lo,.ls,.hi,.hs}{.u16,.u32,.u64}", "p=TT", set_predicate),
    COMPUTED("setp" FLOATING "{.f32,.ftz.f32,.f64,.f16,.f16x2,.bf16,.bf16x2}", "p=TT",
             set_predicate),
    COMPUTED("setp" ORDERED COMBINED "{.u32,.s32,.u64,.s64,.f32}", "p=TTp", set_predicate),
    COMPUTED("set" ORDERED "{.u32,.s32,.f32}{.u32,.s32}", "T=SS", set_value),
    COMPUTED("set" FLOATING "{.f32.f32,.u32.f32,.f16.f16,.f16x2.f16x2,.u32.f16x2}", "T=SS",
             set_value),
    COMPUTED("set" FLOATING "{.bf16x2.bf16x2,.u32.bf16x2}", "T=SS", set_value),
    COMPUTED("selp{.b16,.b32,.b64,.u16,.u32,.u64,.s16,.s32,.s64,.f32,.f64}", "T=TTp", select_value),
    COMPUTED("testp.finite{.f32,.f64}", "p=T", is_finite),
    COMPUTED("testp.infinite{.f32,.f64}", "p=T", is_infinite),
    COMPUTED("testp.number{.f32,.f64}", "p=T", is_number),
    COMPUTED("testp.notanumber{.f32,.f64}", "p=T", is_nan),
    {0},
};
