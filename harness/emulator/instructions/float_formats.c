#include "emulator/instructions/float_formats.h"

#include <math.h>

#include "base/simd.h"

static int element_bits(const TypeInfo *format) {
    return 1 + format->exponent_bits + format->fraction_bits;
}

static int least_exponent(const TypeInfo *format) {
    return 2 - (1 << (format->exponent_bits - 1));
}

static double power_of_two(int exponent) {
    return double_from((uint64_t)(exponent + 1023) << 52);
}

/* e4m3 has no infinity, and uses all but the last code of its top exponent for numbers. */
static uint64_t largest_finite(Type type) {
    const TypeInfo *format = &TYPES[type];
    if (type == TYPE_E4M3X2)
        return low_bits(element_bits(format) - 1) - 1;
    return (low_bits(format->exponent_bits) << format->fraction_bits) - 1;
}

static double flushed_f64(double value, uint32_t modifiers) {
    return (modifiers & FLUSHES) && fpclassify(value) == FP_SUBNORMAL ? copysign(0, value) : value;
}

double float_read(Type type, uint64_t bits, int element, uint32_t modifiers) {
    const TypeInfo *format = &TYPES[type];
    if (type == TYPE_F64)
        return flushed_f64(double_from(bits), modifiers);
    int size = element_bits(format);
    uint64_t code = bits >> size * element & low_bits(size - 1);
    uint64_t fraction = code & low_bits(format->fraction_bits);
    int exponent = (int)(code >> format->fraction_bits);
    double magnitude = 0;
    if (code > largest_finite(type)) /* a NaN keeps its payload */
        magnitude = double_from(bits_of(INFINITY) | fraction << (52 - format->fraction_bits));
    else if (exponent)
        magnitude = double_from(bits_of(power_of_two(exponent - 1 + least_exponent(format))) |
                                fraction << (52 - format->fraction_bits));
    else if (!(modifiers & FLUSHES))
        magnitude = (double)fraction * power_of_two(least_exponent(format) - format->fraction_bits);
    return has_bit(bits, (unsigned)(size * element + size - 1)) ? -magnitude : magnitude;
}

double float_to_whole(double value, uint32_t modifiers) {
    if (modifiers & TOWARD_ZERO)
        return trunc(value);
    if (modifiers & DOWNWARD)
        return floor(value);
    return modifiers & UPWARD ? ceil(value) : nearbyint(value);
}

/* Codes count the format's numbers from zero up, so a fraction that rounds up carries rightly. */
static uint64_t code_of_finite(Type type, double value, uint32_t modifiers) {
    const TypeInfo *format = &TYPES[type];
    int least = least_exponent(format);
    /* A result is flushed if it is too small once rounded as if exponents had no lower end. */
    int floor_exponent = least - ((modifiers & FLUSHES) != 0);
    int exponent = MAX((int)(bits_of(value) >> 52 & 0x7ff) - 1023, floor_exponent);
    double steps =
        fabs(float_to_whole(value * power_of_two(format->fraction_bits - exponent), modifiers));
    uint64_t least_normal = UINT64_C(1) << format->fraction_bits;
    if (exponent < least)
        return (uint64_t)steps == 2 * least_normal ? least_normal : 0;
    uint64_t code = (uint64_t)(exponent - least) * least_normal + (uint64_t)steps;
    bool stays_finite = modifiers & (TOWARD_ZERO | (value < 0 ? UPWARD : DOWNWARD));
    return MIN(code, largest_finite(type) + !stays_finite);
}

uint64_t float_write(Type type, double value, int element, uint32_t modifiers) {
    if (modifiers & SATURATES)
        value = value > 0 ? MIN(value, 1) : 0;
    if ((modifiers & CLAMPS_AT_ZERO) && value <= 0)
        value = 0;
    if (type == TYPE_F64)
        return bits_of(flushed_f64(value, modifiers));
    int size = element_bits(&TYPES[type]);
    if (isnan(value))
        return low_bits(size - 1) << size * element;
    uint64_t code =
        isinf(value) ? largest_finite(type) + 1 : code_of_finite(type, value, modifiers);
    if (modifiers & STAYS_FINITE)
        code = MIN(code, largest_finite(type));
    return (code | bits_of(value) >> 63 << (size - 1)) << size * element;
}
