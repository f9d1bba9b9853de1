/* What a scale that the kernel computes should be, and the step that it stands for. */
#pragma once

#include "oracle/stage.h"

/* The largest |y| of some elements, and the least and the most that correct arithmetic makes it. */
typedef struct {
    double value, least, most;
} Largest;

/* Takes more elements into account. All three become NaN with any of them. */
Largest largest_with(Largest so_far, const Formula *formula, Bounded y, int64_t first,
                     int64_t count);

/* y is about q times this. */
double step_of_scale(const Computation *computation, double scale);

/* Where several scales are right and the kernel has `got` one of them, it is that one. */
Estimate expected_scale(const Computation *computation, Largest largest, double got);

/* A quantizer works in f32 even beside f64. Its scale and its codes may each take a short
 * expression of their own from the largest |y|. */
static inline double quantizer_rounding(const Precision *precision) {
    return 2 * MAX(precision->few, 4 * 0x1p-24);
}

/* A norm and a quantizer that run apart hand y over in x's dtype, and most fused kernels round it
 * so as to give the same codes. So a quantizer may see y before that rounding, or after. */
static inline double error_if_stored(double value, double error, const DtypeInfo *format) {
    double above = round_to(value + error, format) - value;
    double below = value - round_to(value - error, format);
    return MAX(MAX(above, below), error);
}

static inline Largest largest_if_stored(Largest largest, const DtypeInfo *format) {
    return (Largest){largest.value, MIN(round_to(largest.least, format), largest.least),
                     MAX(round_to(largest.most, format), largest.most)};
}
