// PCG is packaged for C++ only. This wrapper needs nothing from the C++ runtime.
#include "base/random.h"

#include <cstring>
#include <istream>
#include <ostream>

#include "base/simd.h"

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

constexpr int64_t LANES = 32;

// Each draw waits for the one before, so a long run is made by lanes that leap over each other.
// The steps and the output are PCG's own, which only a derived class can reach.
struct Generator : pcg32 {
    Generator(const pcg32 &plain) : pcg32(plain) {}
    using pcg32::advance;
    using pcg32::bump;
    using pcg32::increment;
    using pcg32::multiplier;
    using pcg32::output;
    using pcg32::state_;
};

VECTORIZED void draw_in_lanes(Generator &generator, uint32_t *draws, int64_t count) {
    uint64_t times = Generator::advance(1, LANES, Generator::multiplier(), 0);
    uint64_t plus = Generator::advance(0, LANES, Generator::multiplier(), generator.increment());
    uint64_t states[LANES] = {generator.state_};
    for (int64_t lane = 1; lane < LANES; lane++)
        states[lane] = generator.bump(states[lane - 1]);
    for (int64_t i = 0; i < count; i += LANES)
#pragma omp simd
        for (int64_t lane = 0; lane < LANES; lane++) {
            draws[i + lane] = Generator::output(states[lane]);
            states[lane] = states[lane] * times + plus;
        }
    generator.state_ = states[0];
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
    Generator generator = load(random);
    int64_t together = count >= 4 * LANES ? count / LANES * LANES : 0;
    if (together)
        draw_in_lanes(generator, draws, together);
    for (int64_t i = together; i < count; i++)
        draws[i] = generator();
    *random = save(generator);
}

uint32_t random_below(Random *random, uint32_t bound) {
    pcg32 generator = load(random);
    uint32_t draw = generator(bound);
    *random = save(generator);
    return draw;
}

RandomSteps random_steps(const Random *random) {
    Generator generator = load(random);
    return {generator.state_, Generator::multiplier(), generator.increment()};
}
