// Moves one group of a fused call between its tensors and arrays of doubles.
#ifndef KERNELS_CPU_FUSED_ARRAYS_HPP
#define KERNELS_CPU_FUSED_ARRAYS_HPP

#include "common/accumulator.hpp"
#include "common/group_io.h"
#include "cpu/total.h"
#include "fused/call.hpp"

// With SSE2 alone, moving 16-bit floats and masks into doubles takes longer than the arithmetic.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WITH_AVX2_TOO __attribute__((flatten, target_clones("avx2", "default")))
#else
#define WITH_AVX2_TOO
#endif

namespace fused {

// Elements of a group, from number `first` on, that lie `step` apart in a tensor.
struct Stretch {
    int64_t first, count, offset, step;
};

// Every array has a value for each element of the group. An absent tensor changes nothing.
struct GroupArrays {
    const Call &c;
    int64_t g{};
    double *spare{};

    explicit GroupArrays(const Call &call) : c(call) {}

    template <typename Visit>
    void each_stretch(const View &view, Visit visit) const {
        int64_t run = c.across_batch ? c.positions : c.size;
        for (int64_t j = 0, count = 0; view.data && j < c.size; j += count) {
            int64_t i = c.element(g, j);
            count = run - j % run;
            if (view.levels > 1 && view.sizes[0] - i % view.sizes[0] < count)
                count = view.sizes[0] - i % view.sizes[0];
            visit(Stretch{j, count, view.offset(i), view.strides[0]});
        }
    }

    WITH_AVX2_TOO void read(const View &view, double *to) const {
        const Array array = view.array();
        each_stretch(view, [&](Stretch s) {
            read_stretch(&array, s.offset, s.step, s.count, to + s.first);
        });
    }

    WITH_AVX2_TOO void write(const View &view, const double *from) const {
        const Array array = view.array();
        each_stretch(view, [&](Stretch s) {
            write_stretch(&array, s.offset, s.step, s.count, from + s.first);
        });
    }

    void copy(const double *from, double *to) const {
        memcpy(to, from, sizeof(double) * size_t(c.size));
    }

    WITH_AVX2_TOO void add(const double *terms, double *values) const {
        for (int64_t j = 0, size = c.size; j < size; j++)
            values[j] += terms[j];
    }

    void add(const View &view, double *values) const {
        if (!view.data)
            return;
        read(view, spare);
        add(spare, values);
    }

    WITH_AVX2_TOO void multiply(const double *factors, double *values) const {
        for (int64_t j = 0, size = c.size; j < size; j++)
            values[j] *= factors[j];
    }

    // By `offset` plus the tensor.
    void multiply(const View &view, double *values, double offset = 0) const {
        if (!view.data)
            return;
        read(view, spare);
        for (int64_t j = 0, size = c.size; j < size; j++)
            values[j] *= offset + spare[j];
    }

    WITH_AVX2_TOO void drop(const View &mask, double *values) const {
        const auto *bytes = static_cast<const uint8_t *>(mask.data);
        double scale = 1 / (1 - c.dropout);
        each_stretch(mask, [&](Stretch s) {
#pragma omp simd
            for (int64_t k = 0; k < s.count; k++)
                values[s.first + k] *= scale * int(bytes[s.offset + k * s.step] != 0);
        });
    }

    // Adds terms, times factors if there are any, to the entries of a summed gradient.
    WITH_AVX2_TOO void gather(const View &gradient, Accumulator<double> *entries,
                              const double *terms, const double *factors = nullptr) const {
        if (factors && gradient.data) {
            copy(terms, spare);
            multiply(factors, spare);
            terms = spare;
        }
        each_stretch(gradient, [&](Stretch s) {
            if (s.step == 0) {
                entries[s.offset].add(total(terms + s.first, s.count));
                return;
            }
            for (int64_t k = 0; k < s.count; k++)
                entries[s.offset + k * s.step].add(terms[s.first + k]);
        });
    }
};

} // namespace fused

#endif
