#include "model/patterns.h"

const char *const PATTERN_NAMES[PATTERN_COUNT] = {
    "as-filled", "zero",   "one",      "some-zero", "positive", "negative", "normal",
    "large",     "small",  "mixed",    "outlier",   "nan",      "inf",      "minus-inf",
    "sparse",    "single", "ramp",     "offset",    "margins",  "alike",    "normalized",
    "subnormal", "gap",    "near-one", "uniform",   "nudged",   "halves"};
