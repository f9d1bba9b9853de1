/* What the words of an instruction, such as fma.rn.ftz.f32, say of it. */
#pragma once

#include "emulator/instructions/types.h"

enum {
    TOWARD_ZERO = 1 << 0,
    DOWNWARD = 1 << 1,
    UPWARD = 1 << 2,
    DIRECTED_ROUNDING = TOWARD_ZERO | DOWNWARD | UPWARD,
    TO_WHOLE = 1 << 3,
    FLUSHES = 1 << 4,   /* subnormal numbers to zero */
    SATURATES = 1 << 5, /* at 0 and 1, or at the ends of an integer type */
    STAYS_FINITE = 1 << 6,
    CLAMPS_AT_ZERO = 1 << 7,
    NAN_WINS = 1 << 8,

    /* A comparison is the set of outcomes for which it holds. */
    IF_LESS = 1 << 9,
    IF_EQUAL = 1 << 10,
    IF_GREATER = 1 << 11,
    IF_UNORDERED = 1 << 12,
    WITH_AND = 1 << 13,
    WITH_OR = 1 << 14,
    WITH_XOR = 1 << 15,

    VECTOR_OF_2 = 1 << 16,
    VECTOR_OF_4 = 1 << 17,
    IN_SHARED = 1 << 18,
    IN_LOCAL = 1 << 19,
    IN_GLOBAL = 1 << 20,
    IS_VOLATILE = 1 << 21,
    IS_RELAXED = 1 << 22, /* or stronger */
    RELEASES = 1 << 23,
    BLOCK_SCOPE = 1 << 24,
    IS_ALIGNED = 1 << 25,

    SHIFTS_LEFT = 1 << 26,
    CLAMPS_SHIFT = 1 << 27,
    GIVES_SHIFT = 1 << 28
};

/* Zero has no words yet. */
typedef struct {
    /* It names the form, whatever the order of the modifiers. It leaves out those that change no
     * value: hints for the caches, orderings and scopes. */
    uint64_t key;
    uint32_t modifiers;
    Type type, source_type; /* the first and the last; the same if there is one */
} Spelling;

/* The opcode comes first. */
void spelling_add(Spelling *spelling, const char *word, int length);

/* Of words that are joined by dots. */
Spelling spelling_of(const char *form);
