/* A correct f32 RMSNorm forward, for subjects whose business is to misbehave in other ways. */
#ifndef TESTS_PLAIN_H
#define TESTS_PLAIN_H

#include <math.h>
#include <normcheck.h>

static nc_status plain(const nc_call *c) {
    const float *gamma = (const float *)c->gamma.data;
    for (int64_t r = 0; r < c->rows; r++) {
        const float *x = (const float *)c->x.data + r * c->cols;
        double squares = 0;
        for (int64_t i = 0; i < c->cols; i++)
            squares += (double)x[i] * x[i];
        double rstd = 1 / sqrt(squares / (double)c->cols + c->eps);
        for (int64_t i = 0; i < c->cols; i++)
            ((float *)c->y.data)[r * c->cols + i] = (float)(x[i] * rstd * gamma[i]);
        ((float *)c->rstd.data)[r] = (float)rstd;
    }
    return NC_OK;
}

static inline nc_subject *add(nc_registry *r, const char *name,
                              nc_status (*forward)(const nc_call *)) {
    nc_subject *s = r->add(r, name);
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_F32;
    s->forward = forward;
    return s;
}

#endif
