/* One function for each parser. Each aborts if what it parsed does not hold together, so the same
 * code serves libFuzzer and the seeded unit tests. */
#pragma once

#include "base/file.h"

typedef struct {
    const char *name;
    bool (*parse)(Bytes input); /* whether it was accepted; a NUL follows the input */
} FuzzTarget;

enum { FUZZ_TARGET_COUNT = 7 };
extern const FuzzTarget FUZZ_TARGETS[FUZZ_TARGET_COUNT];
