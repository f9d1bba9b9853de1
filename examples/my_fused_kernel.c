/* A gated RMSNorm that quantizes to int8, and its adapter. Check it with `normcheck run` and this
 * file's name, then put your own kernel in its place. normcheck.h lists the other fusions. */
#include <math.h>
#include <normcheck.h>

static float gated(float x, float rstd, float gamma, float gate) {
    return x * rstd * gamma * (gate / (1 + expf(-gate)));
}

/* x, gate and q are rows by cols; gamma has one entry per column, and steps one per row. */
static void gated_rmsnorm(const float *x, const float *gate, const float *gamma, int8_t *q,
                          float *steps, int64_t rows, int64_t cols, float eps) {
    for (int64_t r = 0; r < rows; r++, x += cols, gate += cols, q += cols) {
        double squares = 0;
        for (int64_t c = 0; c < cols; c++)
            squares += (double)x[c] * x[c];
        float rstd = 1 / sqrtf((float)(squares / (double)cols) + eps);
        float largest = 1e-6F; /* so that a row of zeros has a step too */
        for (int64_t c = 0; c < cols; c++)
            largest = fmaxf(largest, fabsf(gated(x[c], rstd, gamma[c], gate[c])));
        steps[r] = largest / 127;
        for (int64_t c = 0; c < cols; c++)
            q[c] = (int8_t)lrintf(gated(x[c], rstd, gamma[c], gate[c]) / steps[r]);
    }
}

/* The adapter: hand the call's tensors to the kernel, and declare what it takes. */
static nc_status forward(const nc_call *c) {
    gated_rmsnorm((float *)c->x.data, (float *)c->gate.data, (float *)c->gamma.data,
                  (int8_t *)c->y.data, (float *)c->y_scale.data, c->rows, c->cols, (float)c->eps);
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "my-gated-rmsnorm");
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_F32;
    s->always = NC_GATE_AFTER | NC_QUANT_ROWS;
    s->y_dtype = NC_INT8;
    s->conventions = NC_NO_SAVED_STATS;
    s->forward = forward;
}
