/* The statistics and y of one group, each beside its bound. */
#pragma once

#include "oracle/stages/norm.h"

/* Sets the mean and the variance, and rstd from them. */
void norm_set_statistics(Norm *norm, double mean, double var);

void norm_statistics(Norm *norm);
void norm_xhat(Norm *norm);
void norm_y(Norm *norm);

static inline double affine(double xhat, double gamma, double beta) {
    return xhat * gamma + beta;
}

/* The error of y[i], for this scale and shift. */
static inline double affine_error(const Norm *norm, int64_t i, double gamma, double beta) {
    const Precision *p = &norm->precision;
    double scale = scale_size(gamma, norm->gamma_offset);
    return scale * norm->e_xhat[i] + p->few * (scale * fabs(norm->xhat[i]) + fabs(beta)) +
           p->tiny * (1 + fabs(norm->x[i]) + fabs(norm->mean));
}
