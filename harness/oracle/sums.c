#include "oracle/sums.h"

#include "core/dtype.h"

/* The lanes are spelled out so that the order of additions is the same on every processor. There
 * are enough of them that no addition waits for the one before. */
enum { LANES = 16, TOTAL_LANES = 32, LEAF = 2048 };

IN_VECTORIZED double across(double *lanes, int count) {
    for (int half = count / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    return lanes[0];
}

IN_VECTORIZED double term(const double *a, const double *b, int64_t i) {
    return b ? a[i] * b[i] : a[i];
}

IN_VECTORIZED Sum sum_in_lanes(const double *a, const double *b, int64_t count) {
    double total[LANES] = {0};
    double size[LANES] = {0};
    double squares[LANES] = {0};
    for (int64_t i = 0; i < count; i += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            double t = term(a, b, i + lane);
            total[lane] += t;
            size[lane] += fabs(t);
            squares[lane] += t * t;
        }
    return (Sum){across(total, LANES), across(size, LANES), across(squares, LANES)};
}

IN_VECTORIZED Sum total_in_lanes(const double *a, const double *b, int64_t count) {
    double total[TOTAL_LANES] = {0};
    for (int64_t i = 0; i < count; i += TOTAL_LANES)
#pragma omp simd
        for (int lane = 0; lane < TOTAL_LANES; lane++)
            total[lane] += term(a, b, i + lane);
    return (Sum){.total = across(total, TOTAL_LANES)};
}

VECTORIZED static Sum in_lanes(const double *a, const double *b, int64_t count, Wanted wanted) {
    if (wanted == ONLY_TOTAL)
        return b ? total_in_lanes(a, b, count) : total_in_lanes(a, NULL, count);
    return b ? sum_in_lanes(a, b, count) : sum_in_lanes(a, NULL, count);
}

Sum sum_weighted(Sum a, double a_weight, Sum b, double b_weight) {
    return (Sum){a.total * a_weight + b.total * b_weight, a.size * a_weight + b.size * b_weight,
                 a.squares * a_weight + b.squares * b_weight};
}

/* Pairwise, so that the reference's own error stays far below an f64 subject's budget. */
Sum sum_of(const double *a, const double *b, int64_t count, Wanted wanted) {
    if (count > LEAF) {
        int64_t half = count / 2 / TOTAL_LANES * TOTAL_LANES;
        return sum_weighted(sum_of(a, b, half, wanted), 1,
                            sum_of(a + half, b ? b + half : NULL, count - half, wanted), 1);
    }
    int64_t even = count / TOTAL_LANES * TOTAL_LANES;
    Sum rest = {0};
    for (int64_t i = even; i < count; i++) {
        double t = term(a, b, i);
        rest = (Sum){rest.total + t, rest.size + fabs(t), rest.squares + t * t};
    }
    return even ? sum_weighted(in_lanes(a, b, even, wanted), 1, rest, 1) : rest;
}
