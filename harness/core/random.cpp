// PCG is packaged for C++ only. This wrapper needs nothing from the C++ runtime.
#include "core/random.h"

#include <cstring>
#include <istream>
#include <ostream>

// PCG includes <iostream> without using its objects, whose constructor would need libstdc++.
#define _GLIBCXX_IOSTREAM 1 // NOLINT(bugprone-reserved-identifier)
#include <pcg_random.hpp>

namespace {

static_assert(sizeof(pcg32) == sizeof(Random), "Random holds one pcg32");

pcg32 load(const Random *random) {
    pcg32 generator;
    std::memcpy(static_cast<void *>(&generator), random, sizeof generator);
    return generator;
}

Random save(const pcg32 &generator) {
    Random random;
    std::memcpy(&random, &generator, sizeof random);
    return random;
}

} // namespace

Random random_start(uint64_t seed, uint64_t stream) {
    return save(pcg32(seed, stream));
}

void random_skip(Random *random, uint64_t draws) {
    pcg32 generator = load(random);
    generator.advance(draws);
    *random = save(generator);
}

void random_draw(Random *random, uint32_t *draws, int64_t count) {
    pcg32 generator = load(random);
    // Each draw waits for the one before, so a long run is made as two halves side by side.
    int64_t half = count >= 256 ? count / 2 : 0;
    if (half) {
        pcg32 early = generator;
        generator.advance(uint64_t(half));
        for (int64_t i = 0; i < half; i++) {
            draws[i] = early();
            draws[half + i] = generator();
        }
    }
    for (int64_t i = 2 * half; i < count; i++)
        draws[i] = generator();
    *random = save(generator);
}

uint32_t random_below(Random *random, uint32_t bound) {
    pcg32 generator = load(random);
    uint32_t draw = generator(bound);
    *random = save(generator);
    return draw;
}
