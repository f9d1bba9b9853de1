/* LayerNorms for the stand-in driver. Each faulty one is wrong in a single place of a large case,
 * where no sample of rows would look. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "normcheck.h"

#define F32(tensor) ((float *)c->tensor.data)

enum { ROW = 777, COL = 333 };

static bool is(const nc_call *c, const char *name) {
    return strcmp(c->user, name) == 0;
}

static nc_status forward(const nc_call *c) {
    static int calls;
    int64_t n = c->cols;
    for (int64_t row = 0; row < c->rows; row++) {
        const float *x = F32(x) + row * n;
        double mean = 0;
        double var = 0;
        for (int64_t i = 0; i < n; i++)
            mean += x[i];
        mean /= (double)n;
        for (int64_t i = 0; i < n; i++)
            var += (x[i] - mean) * (x[i] - mean);
        double rstd = 1 / sqrt(var / (double)n + c->eps);
        F32(mean)[row] = (float)mean;
        F32(rstd)[row] = (float)rstd;
        for (int64_t i = 0; i < n; i++)
            F32(y)[row * n + i] = (float)((x[i] - mean) * rstd * F32(gamma)[i] + F32(beta)[i]);
    }
    if (is(c, "y") || (is(c, "y-on-a-repeat") && calls == 2))
        F32(y)[ROW * n + COL] += 0.01F;
    if (is(c, "y-varies-harmlessly") && calls == 1)
        F32(y)[ROW * n + COL] = nextafterf(F32(y)[ROW * n + COL], 0);
    if (is(c, "rstd"))
        F32(rstd)[ROW] *= 1.01F;
    if (is(c, "x-written"))
        F32(x)[ROW * n + COL] = 0;
    calls++;
    return NC_OK;
}

static nc_status backward(const nc_call *c) {
    static int calls;
    int64_t n = c->cols;
    double *sums = calloc(2 * (size_t)n, sizeof *sums);
    if (!sums)
        return NC_UNSUPPORTED;
    for (int64_t row = 0; row < c->rows; row++) {
        const float *x = F32(x) + row * n;
        const float *dy = F32(dy) + row * n;
        double mean = F32(mean)[row];
        double rstd = F32(rstd)[row];
        double w = 0;
        double w_xhat = 0;
        for (int64_t i = 0; i < n; i++) {
            double dy_xhat = dy[i] * (x[i] - mean) * rstd;
            w += (double)dy[i] * F32(gamma)[i];
            w_xhat += dy_xhat * F32(gamma)[i];
            sums[i] += dy_xhat;
            sums[n + i] += dy[i];
        }
        for (int64_t i = 0; i < n; i++) {
            double means = (w + (x[i] - mean) * rstd * w_xhat) / (double)n;
            F32(dx)[row * n + i] = (float)(rstd * ((double)dy[i] * F32(gamma)[i] - means));
        }
    }
    for (int64_t i = 0; i < n; i++) {
        F32(dgamma)[i] = (float)sums[i];
        F32(dbeta)[i] = (float)sums[n + i];
    }
    free(sums);
    if (is(c, "dx"))
        F32(dx)[ROW * n + COL] = NAN;
    if (is(c, "dgamma"))
        F32(dgamma)[COL] += 1;
    if (is(c, "dbeta-varies-harmlessly") && calls == 1)
        F32(dbeta)[COL] = nextafterf(F32(dbeta)[COL], 0);
    calls++;
    return NC_OK;
}

NC_SUBJECTS(r) {
    static const char *const NAMES[] = {"right",
                                        "y-varies-harmlessly",
                                        "dbeta-varies-harmlessly",
                                        "y",
                                        "y-on-a-repeat",
                                        "rstd",
                                        "x-written",
                                        "dx",
                                        "dgamma"};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        nc_subject *s = r->add(r, NAMES[i]);
        s->device = NC_CUDA;
        s->ops = NC_LAYER_NORM;
        s->dtypes = NC_F32;
        s->forward = forward;
        s->backward = backward;
        s->user = (void *)NAMES[i];
    }
}
