/* A GroupNorm forward of one group that acts out two faults of a GPU kernel. It takes the variance
 * in one pass, from partial sums that arrive in any order. And a lone sample is shared among
 * blocks, of which all but the first may read the variance before it has been turned into rstd. */
#include <math.h>
#include <normcheck.h>
#include <stdlib.h>

enum { WARP = 32, MOST_WARPS = 24, BLOCK = WARP * MOST_WARPS };

static void find_moments(const float *x, int64_t size, float *mean, float *mean_square) {
    int64_t warps = size >= BLOCK ? MOST_WARPS : (size + WARP - 1) / WARP;
    int64_t first = rand() % warps;
    *mean = *mean_square = 0;
    for (int64_t turn = 0; turn < warps; turn++) {
        double sum = 0;
        double squares = 0;
        for (int64_t start = (first + turn) % warps * WARP; start < size; start += warps * WARP)
            for (int64_t i = start; i < start + WARP && i < size; i++) {
                sum += x[i];
                squares += x[i] * x[i];
            }
        *mean += (float)sum / (float)size;
        *mean_square += (float)squares / (float)size;
    }
}

static float as_a_later_block_reads_it(float rstd, float mean_square) {
    if (rand() % 8 == 0)
        return rstd;
    return rand() % 4 ? mean_square : mean_square / 2;
}

static nc_status forward(const nc_call *c) {
    int64_t size = c->channels * c->spatial;
    const float *gamma = c->gamma.data;
    const float *beta = c->beta.data;
    for (int64_t sample = 0; sample < c->batch; sample++) {
        const float *x = (const float *)c->x.data + sample * size;
        float *y = (float *)c->y.data + sample * size;
        float mean;
        float mean_square;
        find_moments(x, size, &mean, &mean_square);
        float rstd = 1 / sqrtf(mean_square - mean * mean + (float)c->eps);
        ((float *)c->mean.data)[sample] = mean;
        ((float *)c->rstd.data)[sample] = rstd;
        float factor = rstd;
        for (int64_t i = 0; i < size; i++) {
            if (c->batch == 1 && i > 0 && i % BLOCK == 0)
                factor = as_a_later_block_reads_it(rstd, mean_square);
            y[i] = (x[i] - mean) * factor * gamma[i / c->spatial] + beta[i / c->spatial];
        }
    }
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "racing-blocks");
    s->ops = NC_GROUP_NORM;
    s->dtypes = NC_F32;
    NC_SIZES(s->groups, 1);
    s->forward = forward;
}
