#include "emulator/instructions/types.h"

#include <string.h>

const TypeInfo TYPES[TYPE_COUNT] = {
    [NO_TYPE] = {"", .bits = 0},
    [TYPE_PRED] = {"pred", .bits = 1},
    [TYPE_B8] = {"b8", .bits = 8},
    [TYPE_B16] = {"b16", .bits = 16},
    [TYPE_B32] = {"b32", .bits = 32},
    [TYPE_B64] = {"b64", .bits = 64},
    [TYPE_U8] = {"u8", .bits = 8},
    [TYPE_U16] = {"u16", .bits = 16},
    [TYPE_U32] = {"u32", .bits = 32},
    [TYPE_U64] = {"u64", .bits = 64},
    [TYPE_S8] = {"s8", 8, .is_signed = true},
    [TYPE_S16] = {"s16", 16, .is_signed = true},
    [TYPE_S32] = {"s32", 32, .is_signed = true},
    [TYPE_S64] = {"s64", 64, .is_signed = true},
    [TYPE_F16] = {"f16", 16, false, 1, 5, 10},
    [TYPE_BF16] = {"bf16", 16, false, 1, 8, 7},
    [TYPE_F32] = {"f32", 32, false, 1, 8, 23},
    [TYPE_F64] = {"f64", 64, false, 1, 11, 52},
    [TYPE_F16X2] = {"f16x2", 32, false, 2, 5, 10},
    [TYPE_BF16X2] = {"bf16x2", 32, false, 2, 8, 7},
    [TYPE_E4M3X2] = {"e4m3x2", 16, false, 2, 4, 3},
    [TYPE_E5M2X2] = {"e5m2x2", 16, false, 2, 5, 2},
};

Type type_named(const char *word, int length) {
    for (Type type = TYPE_PRED; type < TYPE_COUNT; type++)
        if (*word == *TYPES[type].name && strncmp(word, TYPES[type].name, (size_t)length) == 0 &&
            !TYPES[type].name[length])
            return type;
    return NO_TYPE;
}
