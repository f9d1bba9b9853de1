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

/* A small float has a sign, and then the number of its value among the format's, from zero. */
typedef struct {
    Dtype dtype;
    unsigned sign;     /* its bit */
    unsigned nan;      /* the code that NaN is stored as */
    bool has_one_zero; /* the code of -0 is its NaN */
} SmallFloat;

static double small_float_value(unsigned code, SmallFloat kind) {
    const DtypeInfo *format = &DTYPES[kind.dtype];
    unsigned per_power = (unsigned)(0.5 / format->roundoff);
    unsigned exponent = (code & (kind.sign - 1)) / per_power;
    double fraction = (double)(code % per_power) / per_power;
    double size = (exponent ? ldexp(1 + fraction, (int)exponent - 1) : fraction) * format->least;
    if (size > format->highest || (kind.has_one_zero && code == kind.nan))
        size = NAN;
    else if (size > format->largest_code)
        size = INFINITY;
    return code & kind.sign ? -size : size;
}

VECTORIZED static void store_small_floats(const double *from, uint8_t *to, int64_t count,
                                          SmallFloat kind) {
    const DtypeInfo format = DTYPES[kind.dtype];
    double per_power = 0.5 / format.roundoff;
    for (int64_t i = 0; i < count; i++) {
        double size =
            round_to(fabs(from[i]) < format.highest ? fabs(from[i]) : format.highest, &format);
        double half = half_ulp(size, &format);
        int powers =
            (int)(bits_of(half) >> 52) - (int)(bits_of(format.least * format.roundoff) >> 52);
        unsigned code = (unsigned)(int)(size / (2 * half) + powers * per_power);
        bool is_negative = (bits_of(from[i]) >> 63) & (code != 0 || !kind.has_one_zero);
        to[i] = (uint8_t)(isnan(from[i]) ? kind.nan : code | (is_negative ? kind.sign : 0));
    }
}

/* By way of a table of all the codes, which each thread fills when it first needs it. */
static void load_small_floats(const uint8_t *from, double *to, int64_t count, SmallFloat kind) {
    static _Thread_local double values[DTYPE_COUNT][UINT8_MAX + 1];
    double *table = values[kind.dtype];
    for (unsigned code = table[1] == 0 ? UINT8_MAX : 0; code > 0; code--)
        table[code] = small_float_value(code, kind);
    for (int64_t i = 0; i < count; i++)
        to[i] = table[from[i]];
}

#define SMALL_FLOAT(name, ...)                                                                     \
    static void load_##name(const void *from, double *to, int64_t count) {                         \
        load_small_floats(from, to, count, (SmallFloat){__VA_ARGS__});                             \
    }                                                                                              \
    static void store_##name(const double *from, void *to, int64_t count) {                        \
        store_small_floats(from, to, count, (SmallFloat){__VA_ARGS__});                            \
    }

SMALL_FLOAT(e4m3, E4M3, .sign = 0x80, .nan = 0x7f)
SMALL_FLOAT(e5m2, E5M2, .sign = 0x80, .nan = 0x7f)
SMALL_FLOAT(e4m3_fnuz, E4M3_FNUZ, .sign = 0x80, .nan = 0x80, .has_one_zero = true)
SMALL_FLOAT(e5m2_fnuz, E5M2_FNUZ, .sign = 0x80, .nan = 0x80, .has_one_zero = true)
SMALL_FLOAT(e2m1, E2M1, .sign = 0x8, .nan = 0)

enum { E8M0_BIAS = 127, E8M0_NAN = 0xff };

static void load_e8m0(const void *from, double *to, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int code = ((const uint8_t *)from)[i];
        to[i] = code == E8M0_NAN ? NAN : ldexp(1, code - E8M0_BIAS);
    }
}

/* Of powers of two. */
static void store_e8m0(const double *from, void *to, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        double within = MIN(MAX(from[i], DTYPES[E8M0].least), DTYPES[E8M0].highest);
        ((uint8_t *)to)[i] = (uint8_t)(isnan(from[i]) ? E8M0_NAN : ilogb(within) + E8M0_BIAS);
    }
}

static void load_bool(const void *from, double *to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = ((const uint8_t *)from)[i];
}

static void store_bool(const double *from, void *to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((uint8_t *)to)[i] = from[i] != 0;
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
    [E4M3] = {"e4m3", {"float8_e4m3fn"}, NULL, 1, 0x1p-4, 0x1p-6, -448, 448, 448,
              .load = load_e4m3, .store = store_e4m3, .poison = 0xff, .canary = 0x7f},
    [E5M2] = {"e5m2", {"float8_e5m2"}, NULL, 1, 0x1p-3, 0x1p-14, -0x1p16, 0x1p16, 57344,
              .load = load_e5m2, .store = store_e5m2, .poison = 0xff, .canary = 0x7e},
    /* Its numbers are 1 apart, as the subnormals of this float would be. */
    [INT8] = {"int8", {"int8", "i8"}, "i1", 1, 0x1p-8, 128, INT8_MIN, INT8_MAX, INT8_MAX,
              .has_no_nan = true, .load = load_int8, .store = store_int8, .poison = 0x80, .canary = 0x83},
    [E4M3_FNUZ] = {"e4m3fnuz", {"float8_e4m3fnuz"}, NULL, 1, 0x1p-4, 0x1p-7, -240, 240, 240,
                   .load = load_e4m3_fnuz, .store = store_e4m3_fnuz, .poison = 0x80, .canary = 0x80},
    [E5M2_FNUZ] = {"e5m2fnuz", {"float8_e5m2fnuz"}, NULL, 1, 0x1p-3, 0x1p-15, -57344, 57344, 57344,
                   .load = load_e5m2_fnuz, .store = store_e5m2_fnuz, .poison = 0x80, .canary = 0x80},
    [E2M1] = {"e2m1", {"float4_e2m1fn_x2", "fp4"}, NULL, 1, 0x1p-2, 1, -6, 6, 6,
              .has_no_nan = true, .is_packed = true,
              .load = load_e2m1, .store = store_e2m1, .poison = 0xf7, .canary = 0x6e},
    /* Nothing is rounded to these two, so their spacing allows nothing. */
    [E8M0] = {"e8m0", {"float8_e8m0fnu"}, NULL, 1, 0x1p-24, 0x1p-127, 0, 0x1p127,
              .load = load_e8m0, .store = store_e8m0, .poison = 0xff, .canary = 0xff},
    [BOOL] = {"bool", {"bool"}, "u1", 1, 0x1p-24, 1, -1, UINT8_MAX + 1, .has_no_nan = true,
              .load = load_bool, .store = store_bool, .poison = 0xfa, .canary = 0xfb},
};
/* clang-format on */

enum { UNPACKED_AT_ONCE = 256 };

static int shift_in_byte(int64_t index) {
    return index % 2 ? 4 : 0;
}

void dtype_load(Dtype dtype, const void *data, int64_t first, double *to, int64_t count) {
    const DtypeInfo *format = &DTYPES[dtype];
    if (!format->is_packed) {
        format->load((const char *)data + (size_t)first * format->size, to, count);
        return;
    }
    uint8_t codes[UNPACKED_AT_ONCE];
    for (int64_t done = 0; done < count; done += UNPACKED_AT_ONCE) {
        int64_t some = MIN(UNPACKED_AT_ONCE, count - done);
        for (int64_t i = 0, at = first + done; i < some; i++, at++)
            codes[i] = ((const uint8_t *)data)[at / 2] >> shift_in_byte(at) & 0xf;
        format->load(codes, to + done, some);
    }
}

void dtype_store(Dtype dtype, const double *from, void *data, int64_t first, int64_t count) {
    const DtypeInfo *format = &DTYPES[dtype];
    if (!format->is_packed) {
        format->store(from, (char *)data + (size_t)first * format->size, count);
        return;
    }
    uint8_t codes[UNPACKED_AT_ONCE];
    for (int64_t done = 0; done < count; done += UNPACKED_AT_ONCE) {
        int64_t some = MIN(UNPACKED_AT_ONCE, count - done);
        format->store(from + done, codes, some);
        for (int64_t i = 0, at = first + done; i < some; i++, at++) {
            uint8_t *byte = (uint8_t *)data + at / 2;
            *byte = (uint8_t)((*byte & 0xf0 >> shift_in_byte(at)) | codes[i] << shift_in_byte(at));
        }
    }
}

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
