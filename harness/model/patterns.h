/* A pattern gives one input other values than its fill does, as in `values=gamma:zero`.
 * oracle/apply_patterns.c says what each one is. */
#pragma once

#include <stdbool.h>

/* The numbers seed the data, so new patterns go at the end. */
typedef enum {
    NO_PATTERN,
    PATTERN_ZERO,
    PATTERN_ONE,
    PATTERN_SOME_ZERO,
    PATTERN_POSITIVE,
    PATTERN_NEGATIVE,
    PATTERN_NORMAL,
    PATTERN_LARGE,
    PATTERN_SMALL,
    PATTERN_MIXED,
    PATTERN_OUTLIER,
    PATTERN_NAN,
    PATTERN_INF,
    PATTERN_MINUS_INF,
    PATTERN_SPARSE,
    PATTERN_SINGLE,
    PATTERN_RAMP,
    PATTERN_OFFSET,
    PATTERN_MARGINS,
    PATTERN_ALIKE,
    PATTERN_NORMALIZED,
    PATTERN_SUBNORMAL,
    PATTERN_GAP,
    PATTERN_NEAR_ONE,
    PATTERN_UNIFORM,
    PATTERN_NUDGED,
    PATTERN_HALVES,
    PATTERN_COUNT
} Pattern;

extern const char *const PATTERN_NAMES[PATTERN_COUNT];

static inline bool pattern_is_finite(Pattern pattern) {
    return pattern != PATTERN_NAN && pattern != PATTERN_INF && pattern != PATTERN_MINUS_INF;
}
