#include "oracle/sums.h"

#include "model/dtypes.h"

IN_VECTORIZED double across(double *lanes, int count) {
#pragma GCC unroll 5
    for (int half = count / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    return lanes[0];
}

IN_VECTORIZED double term(Terms t, TermKind kind, int64_t i) {
    if (kind == SQUARED_DEVIATIONS)
        return (t.a[i] - t.center) * (t.a[i] - t.center);
    return kind == PRODUCTS ? t.a[i] * t.b[i] : t.a[i];
}

IN_VECTORIZED Sum sum_in_lanes(Terms terms, TermKind kind, int64_t first, int64_t end) {
    double total[LANES] = {0};
    double size[LANES] = {0};
    double squares[LANES] = {0};
    for (int64_t i = first; i < end; i += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            double t = term(terms, kind, i + lane);
            total[lane] += t;
            size[lane] += fabs(t);
            squares[lane] += t * t;
        }
    return (Sum){across(total, LANES), across(size, LANES), across(squares, LANES)};
}

IN_VECTORIZED Sum total_in_lanes(Terms terms, TermKind kind, int64_t first, int64_t end) {
    double total[TOTAL_LANES] = {0};
    for (int64_t i = first; i < end; i += TOTAL_LANES)
#pragma omp simd
        for (int lane = 0; lane < TOTAL_LANES; lane++)
            total[lane] += term(terms, kind, i + lane);
    return (Sum){.total = across(total, TOTAL_LANES)};
}

IN_VECTORIZED Sum of_kind(Terms terms, TermKind kind, int64_t first, int64_t end, Wanted wanted) {
    return wanted == ONLY_TOTAL ? total_in_lanes(terms, kind, first, end)
                                : sum_in_lanes(terms, kind, first, end);
}

/* Each kind is named as a constant, so that it gets loops of its own. */
VECTORIZED static Sum in_lanes(const Terms *terms, int64_t first, int64_t end, Wanted wanted) {
    if (terms->kind == SQUARED_DEVIATIONS)
        return of_kind(*terms, SQUARED_DEVIATIONS, first, end, wanted);
    return terms->kind == PRODUCTS ? of_kind(*terms, PRODUCTS, first, end, wanted)
                                   : of_kind(*terms, VALUES, first, end, wanted);
}

Sum sum_weighted(Sum a, double a_weight, Sum b, double b_weight) {
    return (Sum){a.total * a_weight + b.total * b_weight, a.size * a_weight + b.size * b_weight,
                 a.squares * a_weight + b.squares * b_weight};
}

IN_VECTORIZED Sum in_order(Terms terms, TermKind kind, int64_t first, int64_t end) {
    Sum sum = {0};
    for (int64_t i = first; i < end; i++) {
        double t = term(terms, kind, i);
        sum = (Sum){sum.total + t, sum.size + fabs(t), sum.squares + t * t};
    }
    return sum;
}

IN_VECTORIZED Sum sum_of_few(const Terms *terms, int64_t first, int64_t end) {
    if (terms->kind == SQUARED_DEVIATIONS)
        return in_order(*terms, SQUARED_DEVIATIONS, first, end);
    return terms->kind == PRODUCTS ? in_order(*terms, PRODUCTS, first, end)
                                   : in_order(*terms, VALUES, first, end);
}

/* Pairwise, so that the reference's own error stays far below an f64 subject's budget. */
__attribute__((noinline)) static Sum sum_of_many(const Terms *terms, int64_t first, int64_t count,
                                                 Wanted wanted) {
    if (count > LEAF) {
        int64_t half = first_half(count);
        return sum_weighted(sum_of(terms, first, half, wanted), 1,
                            sum_of(terms, first + half, count - half, wanted), 1);
    }
    int64_t even = first + count / TOTAL_LANES * TOTAL_LANES;
    return sum_weighted(in_lanes(terms, first, even, wanted), 1,
                        sum_of_few(terms, even, first + count), 1);
}

Sum sum_of(const Terms *terms, int64_t first, int64_t count, Wanted wanted) {
    return count < TOTAL_LANES ? sum_of_few(terms, first, first + count)
                               : sum_of_many(terms, first, count, wanted);
}
