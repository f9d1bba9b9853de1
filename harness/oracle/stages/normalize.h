/* The float64 reference. All five ops are this one formula, applied to each group:
 *
 *     mean = E[x]             (0 in RMS norm)
 *     var  = E[(x - mean)^2]
 *     xhat = (x - mean) * rstd,  rstd = 1 / sqrt(var + eps)
 *     y    = xhat * gamma + beta
 *
 *     w    = dy * gamma
 *     dx   = rstd * (w - E[w] - xhat * E[w * xhat])
 *     dgamma = sum of dy * xhat,  dbeta = sum of dy
 *
 * Frozen statistics are inputs, so their terms leave dx. The steps are apart so that a diagnosis
 * can put a fault between any two. */
#pragma once

#include "oracle/group.h"

static inline double affine(double xhat, double gamma, double beta) {
    return xhat * gamma + beta;
}

void reference_statistics(Group *g); /* mean, var, rstd */
void reference_xhat(Group *g);
void reference_normalize(Group *g); /* xhat and y */
void reference_forward(Group *g);   /* all of those */

void reference_means(Group *g); /* w, E[w], E[w * xhat] */
void reference_dx(Group *g);
void reference_parameter_gradients(const Group *g, const ParameterSums *dgamma,
                                   const ParameterSums *dbeta);
