/* PCG (pcg32), the only source of randomness. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t opaque[2];
} Random;

/* A step of the generator takes its state to state * times + plus. */
typedef struct {
    uint64_t state, times, plus;
} RandomSteps;

Random random_start(uint64_t seed, uint64_t stream);
void random_skip(Random *random, uint64_t draws); /* in logarithmic time */
void random_draw(Random *random, uint32_t *draws, int64_t count);
uint32_t random_below(Random *random, uint32_t bound);
RandomSteps random_steps(const Random *random); /* for a GPU to go on from here */

#ifdef __cplusplus
}
#endif
