/* The 16-bit conversions, the harness's and the kernels', against the definition of the formats. */
#include "common/tensor_access.h"
#include "unit.h"

static int fraction_bits(Dtype dtype) {
    return dtype == F16 ? 10 : 7;
}

static unsigned infinity_bits(Dtype dtype) {
    return 0x7fffU >> fraction_bits(dtype) << fraction_bits(dtype);
}

/* Infinity comes out as the first power of two out of range. */
static double size_of(Dtype dtype, unsigned bits) {
    int width = fraction_bits(dtype);
    int bias = dtype == F16 ? 15 : 127;
    int exponent = (int)(bits >> width);
    double fraction = bits & ((1U << width) - 1);
    return exponent ? ldexp(fraction + (1 << width), exponent - bias - width)
                    : ldexp(fraction, 1 - bias - width);
}

static unsigned stored(Dtype dtype, double value) {
    uint16_t bits = 0;
    DTYPES[dtype].store(&value, &bits, 1);
    return bits;
}

static unsigned stored_by_kernels(Dtype dtype, float value) {
    return dtype == F16 ? to_f16(value) : to_bf16(value);
}

START_TEST(every_value_converts_both_ways) {
    Dtype dtype = _i;
    int wrong = 0;
    for (unsigned bits = 0; bits <= UINT16_MAX; bits++) {
        uint16_t half = (uint16_t)bits;
        unsigned size = bits & 0x7fff;
        double loaded = 0;
        DTYPES[dtype].load(&half, &loaded, 1);
        float by_kernels = dtype == F16 ? from_f16(half) : from_bf16(half);
        if (size > infinity_bits(dtype)) {
            wrong += !isnan(loaded) || !isnan(by_kernels) ||
                     (stored(dtype, loaded) & 0x7fff) <= infinity_bits(dtype) ||
                     (stored_by_kernels(dtype, by_kernels) & 0x7fff) <= infinity_bits(dtype);
            continue;
        }
        double want = copysign(size == infinity_bits(dtype) ? INFINITY : size_of(dtype, size),
                               bits >> 15 ? -1 : 1);
        wrong += bits_of(loaded) != bits_of(want) || bits_of(by_kernels) != bits_of(want) ||
                 stored(dtype, want) != bits || stored_by_kernels(dtype, (float)want) != bits;
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(every_tie_goes_to_even_and_nothing_rounds_twice) {
    Dtype dtype = _i;
    int wrong = 0;
    for (unsigned low = 0; low < infinity_bits(dtype); low++) {
        double tie = (size_of(dtype, low) + size_of(dtype, low + 1)) / 2;
        unsigned even = low + low % 2;
        wrong += stored(dtype, tie) != even || stored(dtype, -tie) != (even | 0x8000);
        wrong += stored(dtype, nextafter(tie, 0)) != low;
        wrong += stored(dtype, nextafter(tie, INFINITY)) != low + 1;
        wrong += stored_by_kernels(dtype, (float)tie) != even;
        wrong += stored_by_kernels(dtype, nextafterf((float)tie, 0)) != low;
        wrong += stored_by_kernels(dtype, nextafterf((float)tie, INFINITY)) != low + 1;
        wrong += round_to(tie, &DTYPES[dtype]) != size_of(dtype, even);
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert_uint_eq(stored(dtype, 1e300), infinity_bits(dtype));
}
END_TEST

void add_dtype_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_value_converts_both_ways, F16, BF16 + 1);
    tcase_add_loop_test(tests, every_tie_goes_to_even_and_nothing_rounds_twice, F16, BF16 + 1);
}
