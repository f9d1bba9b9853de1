/* A form is an opcode with its modifiers and types. The emulator runs only those in its tables, and
 * a test holds each to what a GPU gave for it. */
#pragma once

#include "emulator/instructions/spelling.h"

enum { LANES = 32 };
typedef uint32_t LaneSet;
#define ALL_LANES UINT32_MAX

// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is a name to declare
#define FOR_EACH_LANE(lane, set)                                                                   \
    for (LaneSet lane##_left = (set), lane;                                                        \
         lane##_left && (lane = (LaneSet)__builtin_ctz(lane##_left), true);                        \
         lane##_left &= lane##_left - 1)
// NOLINTEND(bugprone-macro-parentheses)

typedef enum {
    DO_REFUSE,
    DO_NOTHING,
    DO_COMPUTE,
    DO_PACK,
    DO_UNPACK,
    DO_LOAD,
    DO_STORE,
    DO_ATOMIC,
    DO_COPY_ASYNC,
    DO_COMMIT_COPIES,
    DO_WAIT_FOR_COPIES,
    DO_FENCE,
    DO_EXCHANGE, /* among the lanes of a warp */
    DO_ACTIVE_MASK,
    DO_BARRIER,
    DO_ARRIVE,
    DO_BRANCH,
    DO_CALL, /* this and the next are gone once calls have been inlined */
    DO_RETURN,
    DO_EXIT,
    DO_TRAP,
    DO_PRINT,
    DO_FAIL_ASSERTION
} Action;

enum { MOST_SOURCES = 4 };

/* One thread's result, from the bits of its source operands. A signed one is extended to 64 bits.
 * An atomic's first source is the value in memory. It runs in the form's rounding mode. */
typedef uint64_t LaneFunction(const Spelling *spelling, const uint64_t in[MOST_SOURCES]);

/* What the lanes of a warp bring to a shuffle, a vote or a reduction, and what they take away. */
typedef struct {
    uint32_t value[LANES], selector[LANES], limits[LANES];
    LaneSet members[LANES];
    uint32_t result[LANES];
    LaneSet found_source;  /* the predicate of a shuffle */
    LaneSet lacked_source; /* those that read a lane which took no part */
} Exchange;

typedef void ExchangeFunction(const Spelling *spelling, Exchange *exchange, LaneSet present);

typedef struct {
    /* Braces hold alternatives, as in a shell: "add{,.ftz}.f32". */
    const char *pattern;
    /* A letter for each operand, with the destinations before "="; "/" parts alternatives.
     * T has the first type, S the last, and W twice the bits of T. u is a u32, U a u64, p a
     * predicate, A an address, V a vector of T, and L a label. */
    const char *operands;
    Action action;
    LaneFunction *for_lane;
    ExchangeFunction *exchange;
} FormFamily;

/* A table of families ends with one that has no pattern. */
#define COMPUTED(pattern, operands, function)                                                      \
    { pattern, operands, DO_COMPUTE, .for_lane = (function) }

/* The same as a form's lane function, for a whole warp at once. Registers of up to 32 bits are
 * arrays of uint32_t, wider ones of uint64_t, and a predicate is one LaneSet. */
typedef void WarpFunction(void *result, const void *a, const void *b, const void *c);

typedef struct {
    const char *pattern;
    WarpFunction *for_warp;
} VectorizedFamily;
