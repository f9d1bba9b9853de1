#include "model/histories.h"

const char *const HISTORY_NAMES[HISTORY_COUNT] = {
    "none",         "other-values",  "narrower",    "wider",    "shorter",       "taller",
    "reshaped",     "other-scalars", "other-dtype", "other-op", "other-mode",    "other-affine",
    "other-layout", "other-groups",  "overflow",    "stacked",  "stacked-wider", "many-steps"};
