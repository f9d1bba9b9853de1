// Kahan's sum: one thread's share of a large group is itself a long chain of additions.
#ifndef KERNELS_COMMON_ACCUMULATOR_HPP
#define KERNELS_COMMON_ACCUMULATOR_HPP

template <typename Real>
struct Accumulator {
    Real total = 0, lost = 0;

#ifdef __CUDACC__
    __host__ __device__
#endif
        void
        add(Real term) {
        Real corrected = term - lost;
        Real next = total + corrected;
        lost = (next - total) - corrected;
        total = next;
    }
};

#endif
