#include "model/histories.h"

const char *const HISTORY_NAMES[HISTORY_COUNT] = {
    "none",         "other-values",  "other-x",       "other-gamma",
    "other-beta",   "other-running", "narrower",      "wider",
    "shorter",      "taller",        "reshaped",      "other-scalars",
    "other-dtype",  "other-op",      "other-mode",    "other-affine",
    "other-layout", "other-groups",  "overflow",      "warm-up",
    "empty",        "stacked",       "stacked-wider", "stacked-other-mode",
    "many-steps"};
