/* The types of PTX. */
#pragma once

#include "base/text.h"

typedef enum {
    NO_TYPE,
    TYPE_PRED,
    TYPE_B8,
    TYPE_B16,
    TYPE_B32,
    TYPE_B64,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_S8,
    TYPE_S16,
    TYPE_S32,
    TYPE_S64,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
    TYPE_F16X2,
    TYPE_BF16X2,
    TYPE_E4M3X2,
    TYPE_E5M2X2,
    TYPE_COUNT
} Type;

typedef struct {
    const char *name;
    int bits;
    bool is_signed; /* of an integer */
    /* Of a floating type, which holds one element or a pair. */
    int elements, exponent_bits, fraction_bits;
} TypeInfo;

extern const TypeInfo TYPES[TYPE_COUNT];

/* NO_TYPE if the word names none. */
Type type_named(const char *word, int length);

static inline bool type_is_floating(Type type) {
    return TYPES[type].elements > 0;
}

static inline uint64_t low_bits(int count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* The bits of a register that the type covers, extended to 64 by its sign or by zeros. */
static inline uint64_t extended(Type type, uint64_t bits) {
    uint64_t sign = (uint64_t)TYPES[type].is_signed << ((TYPES[type].bits - 1) & 63);
    return ((bits & low_bits(TYPES[type].bits)) ^ sign) - sign;
}
