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

/* A one-byte float has a sign, and then the number of its value among the format's, from zero. */
static double byte_float_size(unsigned code, const DtypeInfo *format) {
    unsigned per_power = (unsigned)(0.5 / format->roundoff);
    unsigned exponent = code / per_power;
    double fraction = (double)(code % per_power) / per_power;
    return exponent ? ldexp(1 + fraction, (int)exponent - 1) * format->least
                    : fraction * format->least;
}

static uint8_t byte_float_code(double value, const DtypeInfo *format) {
    enum { SIGN = 0x80, NOT_A_NUMBER = 0x7f };
    if (isnan(value))
        return NOT_A_NUMBER;
    double size = round_to(MIN(fabs(value), format->highest), format);
    int powers_above_least = MAX(ilogb(size / format->least), 0);
    double code = size / (2 * half_ulp(size, format)) + powers_above_least * 0.5 / format->roundoff;
    return (uint8_t)((unsigned)code | (signbit(value) ? SIGN : 0));
}

static void load_byte_floats(const uint8_t *from, double *to, int64_t count, Dtype dtype) {
    const DtypeInfo *format = &DTYPES[dtype];
    for (int64_t i = 0; i < count; i++) {
        double size = byte_float_size(from[i] & 0x7f, format);
        if (size > format->highest)
            size = NAN;
        if (size == format->highest && dtype == E5M2)
            size = INFINITY;
        to[i] = from[i] & 0x80 ? -size : size;
    }
}

static void load_e4m3(const void *from, double *to, int64_t count) {
    load_byte_floats(from, to, count, E4M3);
}

static void load_e5m2(const void *from, double *to, int64_t count) {
    load_byte_floats(from, to, count, E5M2);
}

static void store_e4m3(const double *from, void *to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((uint8_t *)to)[i] = byte_float_code(from[i], &DTYPES[E4M3]);
}

static void store_e5m2(const double *from, void *to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((uint8_t *)to)[i] = byte_float_code(from[i], &DTYPES[E5M2]);
}

static void load_int8(const void *from, double *to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = ((const int8_t *)from)[i];
}

static void store_int8(const double *from, void *to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((int8_t *)to)[i] =
            (int8_t)(isnan(from[i]) ? 0 : nearbyint(MIN(MAX(from[i], INT8_MIN), INT8_MAX)));
}

/* clang-format off */
const DtypeInfo DTYPES[DTYPE_COUNT] = {
    [F64] = {"f64", {"float64", "fp64", "double"}, "f8", 8, 0x1p-53, 0x1p-1022, -INFINITY, INFINITY,
             .load = load_f64, .store = store_f64},
    [F32] = {"f32", {"float32", "fp32", "float"}, "f4", 4, 0x1p-24, 0x1p-126, -0x1p128, 0x1p128,
             .load = load_f32, .store = store_f32},
    [F16] = {"f16", {"float16", "fp16", "half"}, "f2", 2, 0x1p-11, 0x1p-14, -0x1p16, 0x1p16,
             .load = load_f16, .store = store_f16},
    [BF16] = {"bf16", {"bfloat16"}, NULL, 2, 0x1p-8, 0x1p-126, -0x1p128, 0x1p128,
              .load = load_bf16, .store = store_bf16},
    [E4M3] = {"e4m3", {"float8_e4m3fn"}, NULL, 1, 0x1p-4, 0x1p-6, -448, 448,
              .load = load_e4m3, .store = store_e4m3, .poison = 0xff, .canary = 0x7f},
    [E5M2] = {"e5m2", {"float8_e5m2"}, NULL, 1, 0x1p-3, 0x1p-14, -0x1p16, 0x1p16,
              .load = load_e5m2, .store = store_e5m2, .poison = 0xff, .canary = 0x7e},
    /* Its numbers are 1 apart, as the subnormals of this float would be. */
    [INT8] = {"int8", {"int8", "i8"}, "i1", 1, 0x1p-8, 128, INT8_MIN, INT8_MAX, .is_integer = true,
              .load = load_int8, .store = store_int8, .poison = 0x80, .canary = 0x83},
};
/* clang-format on */

bool dtype_parse(const char *text, int count, Dtype *dtype, Error *error) {
    const char *dot = strrchr(text, '.'); /* torch.float32 */
    const char *names[DTYPE_COUNT];
    for (Dtype d = 0; (int)d < count; d++) {
        names[d] = DTYPES[d].name;
        for (int i = 0; i < COUNT_OF(DTYPES[d].aliases) && DTYPES[d].aliases[i]; i++)
            if (same_name(dot ? dot + 1 : text, DTYPES[d].aliases[i])) {
                *dtype = d;
                return true;
            }
    }
    int index = 0;
    bool known = parse_name(text, "dtype", names, count, &index, error);
    *dtype = (Dtype)index;
    return known;
}
