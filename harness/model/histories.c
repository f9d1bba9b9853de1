#include "model/histories.h"

const char *const HISTORY_NAMES[HISTORY_COUNT] = {
    "none",         "other-values",  "narrower",           "wider",
    "shorter",      "taller",        "reshaped",           "other-scalars",
    "other-dtype",  "other-op",      "other-mode",         "other-affine",
    "other-layout", "other-groups",  "overflow",           "warm-up",
    "stacked",      "stacked-wider", "stacked-other-mode", "many-steps"};
