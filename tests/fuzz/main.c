/* libFuzzer's entry. FUZZ_TARGET in the environment names the parser. */
#include <stdlib.h>
#include <string.h>

#include "targets.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    const char *name = getenv("FUZZ_TARGET");
    const FuzzTarget *target = FUZZ_TARGETS;
    while (target < FUZZ_TARGETS + FUZZ_TARGET_COUNT && !(name && strcmp(name, target->name) == 0))
        target++;
    char *copy = calloc(size + 1, 1);
    if (!copy || target == FUZZ_TARGETS + FUZZ_TARGET_COUNT)
        abort();
    target->parse((Bytes){size ? memcpy(copy, data, size) : copy, size});
    free(copy);
    return 0;
}
