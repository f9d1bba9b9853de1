/* Marks a function whose loops are worth compiling once for each instruction set. The build
 * allows neither reassociation nor FMA contraction, so every copy gives the same bits. */
#pragma once

#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
/* For a loop that calls fma(), which is slow where it is no instruction. */
#define VECTORIZED_WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define VECTORIZED
#define VECTORIZED_WITH_FMA
#endif

/* A helper of such a function, which would get the plainest instructions if it were left apart. */
#define IN_VECTORIZED __attribute__((always_inline)) static inline

/* Marks a loop whose steps do not depend on each other. Under `omp simd`, GCC would keep each
 * struct of its body in memory, and then not vectorize it. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Arithmetic that the GPU filter shares with the CPU, and that gives the same bits on both. */
#ifdef __CUDACC__
#define FORMULA __device__ static inline
#else
#define FORMULA IN_VECTORIZED
#endif

FORMULA uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FORMULA double double_from(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
