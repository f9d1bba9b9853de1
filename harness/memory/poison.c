#include "memory/poison.h"

/* 0x7ff0 to 0x7fff, and their negatives, are NaNs in f64, f32, f16 and bf16 alike. */
enum { FIRST_NAN = 0x7ff0, FIRST_NEGATIVE_NAN = 0xfff0, NANS_OF_A_SIGN = 16 };
enum { SCRATCH_CANARY = 0xfff9, OUTPUT_POISON = 0xfffa, SCRATCH_POISON = 0xfffb };
enum { CANARIES = NANS_OF_A_SIGN + SCRATCH_CANARY - FIRST_NEGATIVE_NAN };

/* About 200 in f16, 1e16 in bf16 and f32, and 1e127 in f64. */
enum { FINITE_POISON = 0x5a5a, FINITE_CANARY = 0x5b10, FINITE_SCRATCH_CANARY = 0x5b0f };
/* One-byte formats have too few NaNs to go round, so only their finite canaries differ. */
enum { FINITE_BYTE_CANARY = 0x10 };

static uint16_t both_bytes(unsigned byte) {
    return (uint16_t)(byte << 8 | byte);
}

uint16_t poison_pattern(const Poison *poison, TensorId tensor, Dtype dtype) {
    if (poison->zeroed_outputs & TENSOR(tensor))
        return 0;
    if (poison->finite)
        return FINITE_POISON;
    if (DTYPES[dtype].size == 1)
        return both_bytes(DTYPES[dtype].poison);
    return tensor == SCRATCH ? SCRATCH_POISON : OUTPUT_POISON;
}

uint16_t canary_pattern(const Poison *poison, TensorId tensor, Dtype dtype) {
    if (poison->zeroed_borders & TENSOR(tensor))
        return 0;
    if (DTYPES[dtype].size == 1)
        return both_bytes(poison->finite ? FINITE_BYTE_CANARY + tensor : DTYPES[dtype].canary);
    if (tensor == SCRATCH)
        return poison->finite ? FINITE_SCRATCH_CANARY : SCRATCH_CANARY;
    if (poison->finite)
        return FINITE_CANARY + tensor;
    unsigned turn = tensor % CANARIES;
    return turn < NANS_OF_A_SIGN ? FIRST_NAN + turn : FIRST_NEGATIVE_NAN + turn - NANS_OF_A_SIGN;
}
