/* A correct f32 kernel for the host, cut into steps. A faulty subject replaces one step with a
 * wrong one, and a style replaces some with others that are just as right. */
#ifndef KERNELS_STEPS_HOST_H
#define KERNELS_STEPS_HOST_H

#include "common/call_view.h"

typedef struct {
    const nc_call *call;
    const Norm *n;
    uint64_t conventions;
    int64_t index, size;
    float *x, *gamma, *beta, *dy; /* one for each element */
    float mean, var, rstd;
    float *out;            /* y or dx */
    float *dgamma, *dbeta; /* the sums so far, one for each parameter */
} Group;

#define FOR_EACH_ELEMENT(j, g) for (int64_t j = 0; (j) < (g)->size; (j)++)

typedef struct {
    void (*read_call)(const nc_call *call, Norm *n);
    void (*load)(Group *g); /* x, gamma, beta and dy */
    float (*mean)(const Group *g);
    float (*variance)(const Group *g);
    float (*rstd)(const Group *g);
    void (*normalize)(const Group *g);
    void (*store)(const Group *g, const Array *to);
    float (*running_variance)(const Group *g);

    void (*start_sums)(Group *g);
    void (*load_statistics)(Group *g);
    void (*accumulate)(const Group *g);
    void (*input_gradient)(const Group *g);
    void (*store_sums)(const Group *g);
} Steps;

/* The correct steps, for a replacement to build on. */
extern const Steps PLAIN;

nc_status steps_forward(const nc_call *call);
nc_status steps_backward(const nc_call *call);

/* Of the sum of squares. */
static inline float divisor(const Group *g) {
    return g->call->op == NC_L2_NORM ? 1 : (float)g->size;
}

static inline float xhat(const Group *g, int64_t j) {
    return (g->x[j] - g->mean) * g->rstd;
}

static inline int64_t parameter(const Group *g, int64_t j) {
    return parameter_of(g->n, g->index, j);
}

float squares_about(const Group *g, float center); /* the sum of (x - center)^2 */

/* Rounds at random, with this many of the 16 dropped bits drawn, from the lowest up. */
float stochastic_bf16(float value, int random_bits);

/* The two means that dx subtracts, and dx from them. */
float mean_w(const Group *g);
float mean_w_xhat(const Group *g);
void dx_from(const Group *g, float of_w, float of_w_xhat);

/* What is left out is that of a plain LayerNorm in f32, f16 and bf16, in both directions. */
typedef struct {
    const char *name;
    Steps steps;
    nc_subject declares;
} Variation;

void add_variations(nc_registry *registry, const Variation *variations, size_t bytes);

#endif
