// Sums over a row by a team of threads, in the order of oracle/sums.c and so with its bits.
// The including file defines TEAM, which divides LANES, and `from_teammate(value, distance)`.
#pragma once

#include "oracle/sums.h"

FORMULA Sum operator+(Sum a, Sum b) {
    return {a.total + b.total, a.size + b.size, a.squares + b.squares};
}

FORMULA Sum sum_of_one(double term) {
    return {term, fabs(term), term * term};
}

// Member m has the lanes m, m + TEAM and so on.
template <int COUNT, class Term>
FORMULA Sum sum_in_lanes(int member, int first, int end, Term term) {
    constexpr int OWN = COUNT / TEAM;
    Sum lanes[OWN] = {};
    UNROLLED
    for (int i = first + member; i < end; i += COUNT)
        for (int own = 0; own < OWN; own++)
            lanes[own] = lanes[own] + sum_of_one(term(i + own * TEAM));
    for (int half = OWN / 2; half > 0; half /= 2)
        for (int own = 0; own < half; own++)
            lanes[own] = lanes[own] + lanes[own + half];
    Sum sum = lanes[0];
    for (int half = TEAM / 2; half > 0; half /= 2) {
        sum.total += from_teammate(sum.total, half);
        if (COUNT == LANES) {
            sum.size += from_teammate(sum.size, half);
            sum.squares += from_teammate(sum.squares, half);
        }
    }
    return sum;
}

struct Stretch {
    int first, count;
};

template <int COUNT, class Term>
FORMULA Sum sum_of_leaf(int member, Stretch leaf, Term term) {
    int even = leaf.first + leaf.count / TOTAL_LANES * TOTAL_LANES;
    Sum rest = {};
    for (int i = even; i < leaf.first + leaf.count; i++)
        rest = rest + sum_of_one(term(i));
    return even > leaf.first ? sum_in_lanes<COUNT>(member, leaf.first, even, term) + rest : rest;
}

// The recursion of `sum_of`, with a stack of its own.
template <int COUNT, class Term>
FORMULA Sum sum_pairwise(int member, int count, Term term) {
    constexpr int MOST_DEPTH = 21; // halvings from 2^31 terms to a leaf
    struct {
        Stretch second; // has no terms once it is being summed
        Sum first;
    } waiting[MOST_DEPTH];
    int depth = 0;
    for (Stretch at = {0, count};;) {
        while (at.count > LEAF) {
            auto half = int(first_half(at.count));
            waiting[depth++].second = {at.first + half, at.count - half};
            at.count = half;
        }
        Sum sum = sum_of_leaf<COUNT>(member, at, term);
        while (depth > 0 && waiting[depth - 1].second.count == 0)
            sum = waiting[--depth].first + sum;
        if (depth == 0)
            return COUNT == LANES ? sum : Sum{sum.total, 0, 0};
        at = waiting[depth - 1].second;
        waiting[depth - 1] = {{0, 0}, sum};
    }
}
