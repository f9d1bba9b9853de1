#include "model/dtypes.h"

#include "base/parse.h"

static void load_f64(const void *from, double *to, int64_t count) {
    memcpy(to, from, (size_t)count * sizeof *to);
}

static void store_f64(const double *from, void *to, int64_t count) {
    memcpy(to, from, (size_t)count * sizeof *from);
}

VECTORIZED static void load_f32(const void *from, double *to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = ((const float *)from)[i];
}

VECTORIZED static void store_f32(const double *from, void *to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((float *)to)[i] = (float)from[i];
}

/* An f16 has 42 fewer fraction bits than a double, and an exponent bias of 15 against 1023. */
enum { F16_SHIFT = 42, F16_REBIAS = (1023 - 15) << 10 };

VECTORIZED static void load_f16(const void *from, double *to, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = ((const uint16_t *)from)[i];
        double size = double_from(((bits & 0x7fff) + F16_REBIAS) << F16_SHIFT);
        size = size < 0x1p-14 ? 2 * size - 0x1p-14 : size; /* subnormals have no leading 1 */
        size = size < 0x1p16 ? size : size == 0x1p16 ? INFINITY : NAN;
        to[i] = double_from(bits_of(size) | (bits >> 15 << 63));
    }
}

VECTORIZED static void store_f16(const double *from, void *to, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        double size = round_to(fabs(from[i]) < 0x1p16 ? fabs(from[i]) : 0x1p16, &DTYPES[F16]);
        size = size < 0x1p-14 ? (size + 0x1p-14) / 2 : size;
        size = isnan(from[i]) ? 0x1.8p16 : size;
        uint64_t sign = bits_of(from[i]) >> 63 << 15;
        ((uint16_t *)to)[i] = (uint16_t)(sign | ((bits_of(size) >> F16_SHIFT) - F16_REBIAS));
    }
}

VECTORIZED static void load_bf16(const void *from, double *to, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)((const uint16_t *)from)[i] << 16;
        float value;
        memcpy(&value, &bits, sizeof value);
        to[i] = value;
    }
}

VECTORIZED static void store_bf16(const double *from, void *to, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        float value = (float)(fabs(from[i]) < 0x1p128 ? round_to(from[i], &DTYPES[BF16]) : from[i]);
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        ((uint16_t *)to)[i] = (uint16_t)(bits >> 16);
    }
}

const DtypeInfo DTYPES[DTYPE_COUNT] = {
    {"f64", {"float64", "fp64", "double"}, 8, 0x1p-53, 0x1p-1022, INFINITY, load_f64, store_f64},
    {"f32", {"float32", "fp32", "float"}, 4, 0x1p-24, 0x1p-126, 0x1p128, load_f32, store_f32},
    {"f16", {"float16", "fp16", "half"}, 2, 0x1p-11, 0x1p-14, 0x1p16, load_f16, store_f16},
    {"bf16", {"bfloat16"}, 2, 0x1p-8, 0x1p-126, 0x1p128, load_bf16, store_bf16},
};

bool dtype_parse(const char *text, Dtype *dtype, Error *error) {
    const char *dot = strrchr(text, '.'); /* torch.float32 */
    const char *names[DTYPE_COUNT];
    for (Dtype d = 0; d < DTYPE_COUNT; d++) {
        names[d] = DTYPES[d].name;
        for (int i = 0; i < COUNT_OF(DTYPES[d].aliases) && DTYPES[d].aliases[i]; i++)
            if (same_name(dot ? dot + 1 : text, DTYPES[d].aliases[i])) {
                *dtype = d;
                return true;
            }
    }
    int index = 0;
    bool known = parse_name(text, "dtype", names, DTYPE_COUNT, &index, error);
    *dtype = (Dtype)index;
    return known;
}
