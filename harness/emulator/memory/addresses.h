/* What an address of the emulated GPU looks like. Its high bits say which memory it is in. No host
 * has addresses with those bits, so host code that follows a device pointer crashes, as it would
 * beside a GPU. */
#pragma once

#include <stdint.h>

#define GLOBAL_WINDOW (UINT64_C(1) << 54)
#define SHARED_WINDOW (UINT64_C(1) << 53)
#define LOCAL_WINDOW (UINT64_C(1) << 52)
#define PARAMETER_WINDOW (UINT64_C(1) << 51)

static inline uint64_t window_of(uint64_t address) {
    return address & -PARAMETER_WINDOW;
}

/* Each shared variable starts in the middle of a slot of its own, so that an index past either end
 * reaches no other. Slot 0 is for null pointers. */
enum {
    SHARED_SLOT_BYTES = 1 << 20,
    DYNAMIC_SHARED_SLOT = 1,
    FIRST_STATIC_SLOT,
    SHARED_SLOT_COUNT = 128
};

static inline uint64_t shared_slot_address(int slot) {
    return (uint64_t)slot * SHARED_SLOT_BYTES + SHARED_SLOT_BYTES / 2;
}
