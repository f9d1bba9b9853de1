#include "emulator/instructions/integers.h"

static uint64_t source(const Spelling *s, uint64_t bits) {
    return extended(s->source_type, bits);
}

static int width(const Spelling *s) {
    return TYPES[s->type].bits;
}

static bool is_signed(const Spelling *s) {
    return TYPES[s->type].is_signed;
}

static bool is_less(const Spelling *s, uint64_t a, uint64_t b) {
    return is_signed(s) ? (int64_t)source(s, a) < (int64_t)source(s, b)
                        : source(s, a) < source(s, b);
}

/* Only s32 can saturate. */
static uint64_t saturated(const Spelling *s, uint64_t sum) {
    if (!(s->modifiers & SATURATES))
        return sum;
    return (uint64_t)MAX(MIN((int64_t)sum, INT32_MAX), INT32_MIN);
}

uint64_t copy_value(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return source(s, in[0]);
}

uint64_t integer_add(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return saturated(s, source(s, in[0]) + source(s, in[1]));
}

static uint64_t subtract(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return saturated(s, source(s, in[0]) - source(s, in[1]));
}

/* These two serve .wide as well, whose destination keeps more of the result. */
static uint64_t multiply(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return source(s, in[0]) * source(s, in[1]);
}

static uint64_t multiply_add(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return multiply(s, in) + in[2];
}

static uint64_t multiply_high(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    if (is_signed(s))
        return (uint64_t)((__int128)(int64_t)source(s, in[0]) * (int64_t)source(s, in[1]) >>
                          width(s));
    return (uint64_t)((unsigned __int128)source(s, in[0]) * source(s, in[1]) >> width(s));
}

static uint64_t multiply_high_add(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return multiply_high(s, in) + in[2];
}

/* PTX leaves a division by zero open. GPUs give all ones. */
static uint64_t divide(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    uint64_t a = source(s, in[0]);
    uint64_t b = source(s, in[1]);
    if (!b)
        return UINT64_MAX;
    if (!is_signed(s))
        return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t remainder_of(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    uint64_t b = source(s, in[1]);
    return b ? source(s, in[0]) - divide(s, in) * b : UINT64_MAX;
}

static uint64_t negate(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return -source(s, in[0]);
}

static uint64_t absolute(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return is_less(s, in[0], 0) ? -in[0] : in[0];
}

uint64_t integer_min(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return is_less(s, in[0], in[1]) ? in[0] : in[1];
}

uint64_t integer_max(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return is_less(s, in[0], in[1]) ? in[1] : in[0];
}

static uint64_t add_distance(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return integer_max(s, in) - integer_min(s, in) + in[2];
}

uint64_t bits_and(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return source(s, in[0] & in[1]);
}

uint64_t bits_or(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return source(s, in[0] | in[1]);
}

uint64_t bits_xor(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return source(s, in[0] ^ in[1]);
}

static uint64_t bits_not(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return source(s, ~in[0]);
}

/* The fourth source is the truth table. */
static uint64_t three_way_logic(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (has_bit(in[3], row))
            result |= (row & 4 ? in[0] : ~in[0]) & (row & 2 ? in[1] : ~in[1]) &
                      (row & 1 ? in[2] : ~in[2]);
    return source(s, result);
}

static uint64_t shift_left(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return in[1] < (uint64_t)width(s) ? in[0] << in[1] : 0;
}

static uint64_t shift_right(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    if (is_signed(s))
        return (uint64_t)((int64_t)source(s, in[0]) >> MIN(in[1], 63));
    return in[1] < 64 ? source(s, in[0]) >> in[1] : 0;
}

static uint64_t funnel_shift(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    uint64_t both = in[1] << 32 | (uint32_t)in[0];
    uint64_t count = s->modifiers & CLAMPS_SHIFT ? MIN(in[2], 32) : in[2] % 32;
    return s->modifiers & SHIFTS_LEFT ? both << count >> 32 : both >> count;
}

static uint64_t count_ones(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return (uint64_t)__builtin_popcountll(source(s, in[0]));
}

static int bit_length(uint64_t bits) {
    return bits ? 64 - __builtin_clzll(bits) : 0;
}

static uint64_t count_leading_zeros(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    return (uint64_t)(width(s) - bit_length(source(s, in[0])));
}

static uint64_t find_highest_bit(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    int length = bit_length(source(s, is_less(s, in[0], 0) ? ~in[0] : in[0]));
    return (uint64_t)(length && (s->modifiers & GIVES_SHIFT) ? width(s) - length : length - 1);
}

static uint64_t reverse_bits(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    uint64_t result = 0;
    for (int bit = 0; bit < width(s); bit++)
        result = result << 1 | has_bit(in[0], (unsigned)bit);
    return result;
}

/* Of the position and the length of a field, 32-bit forms take only the low byte. */
static int field_bound(const Spelling *s, uint64_t bits) {
    return width(s) == 32 ? (uint8_t)bits : (int)MIN(bits, UINT8_MAX);
}

static uint64_t extract_field(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    int start = field_bound(s, in[1]);
    int length = field_bound(s, in[2]);
    uint64_t inside = low_bits(MAX(MIN(length, width(s) - start), 0));
    bool is_negative =
        is_signed(s) && length && has_bit(in[0], (unsigned)MIN(start + length, width(s)) - 1);
    return (in[0] >> MIN(start, 63) & inside) | (is_negative ? ~inside : 0);
}

static uint64_t insert_field(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    int start = field_bound(s, in[2]);
    if (start >= MIN(width(s), 64))
        return in[1];
    uint64_t field = low_bits(field_bound(s, in[3])) << start;
    return (in[0] << start & field) | (in[1] & ~field);
}

/* Each nibble of the selector picks a byte, or with its high bit that byte's sign. */
static uint64_t permute_bytes(const Spelling *s, const uint64_t in[MOST_SOURCES]) {
    uint64_t both = in[1] << 32 | (uint32_t)in[0];
    uint64_t result = 0;
    for (int place = 0; place < 4; place++) {
        uint64_t selector = in[2] >> 4 * place;
        uint64_t byte = both >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * place;
    }
    return source(s, result);
}

#define INTEGERS "{.u16,.u32,.u64,.s16,.s32,.s64}"

const FormFamily INTEGER_FORMS[] = {
    COMPUTED("mov{.pred,.b16,.b32,.b64,.u16,.u32,.u64,.s16,.s32,.s64,.f32,.f64}", "T=T",
             copy_value),
    COMPUTED("add{.u16,.u32,.u64,.s16,.s32,.s64,.sat.s32}", "T=TT", integer_add),
    COMPUTED("sub{.u16,.u32,.u64,.s16,.s32,.s64,.sat.s32}", "T=TT", subtract),
    COMPUTED("mul.lo" INTEGERS, "T=TT", multiply),
    COMPUTED("mul.hi" INTEGERS, "T=TT", multiply_high),
    COMPUTED("mul.wide{.u16,.u32,.s16,.s32}", "W=TT", multiply),
    COMPUTED("mad.lo" INTEGERS, "T=TTT", multiply_add),
    COMPUTED("mad.hi" INTEGERS, "T=TTT", multiply_high_add),
    COMPUTED("mad.wide{.u16,.u32,.s16,.s32}", "W=TTW", multiply_add),
    COMPUTED("div" INTEGERS, "T=TT", divide),
    COMPUTED("rem" INTEGERS, "T=TT", remainder_of),
    COMPUTED("neg{.s16,.s32,.s64}", "T=T", negate),
    COMPUTED("abs{.s16,.s32,.s64}", "T=T", absolute),
    COMPUTED("min" INTEGERS, "T=TT", integer_min),
    COMPUTED("max" INTEGERS, "T=TT", integer_max),
    COMPUTED("sad{.u32,.s32}", "T=TTT", add_distance),
    COMPUTED("and{.pred,.b16,.b32,.b64}", "T=TT", bits_and),
    COMPUTED("or{.pred,.b16,.b32,.b64}", "T=TT", bits_or),
    COMPUTED("xor{.pred,.b16,.b32,.b64}", "T=TT", bits_xor),
    COMPUTED("not{.pred,.b16,.b32,.b64}", "T=T", bits_not),
    COMPUTED("lop3.b32", "T=TTTu", three_way_logic),
    COMPUTED("shl{.b16,.b32,.b64}", "T=Tu", shift_left),
    COMPUTED("shr{.b16,.b32,.b64,.u16,.u32,.u64,.s16,.s32,.s64}", "T=Tu", shift_right),
    COMPUTED("shf{.l,.r}{.wrap,.clamp}.b32", "T=TTu", funnel_shift),
    COMPUTED("popc{.b32,.b64}", "u=T", count_ones),
    COMPUTED("clz{.b32,.b64}", "u=T", count_leading_zeros),
    COMPUTED("bfind{,.shiftamt}{.u32,.u64,.s32,.s64}", "u=T", find_highest_bit),
    COMPUTED("brev{.b32,.b64}", "T=T", reverse_bits),
    COMPUTED("bfe{.u32,.u64,.s32,.s64}", "T=Tuu", extract_field),
    COMPUTED("bfi{.b32,.b64}", "T=TTuu", insert_field),
    COMPUTED("prmt.b32", "T=TTT", permute_bytes),
    {0},
};
