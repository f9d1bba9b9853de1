/* The statistics and y of one group, each beside its bound. */
#pragma once

#include "oracle/stages/norm.h"

/* Sets the mean and the variance, and rstd from them. */
void norm_set_statistics(Norm *norm, double mean, double var);

void norm_statistics(Norm *norm);
void norm_xhat(Norm *norm);
void norm_y(Norm *norm);

/* The values of those three steps, with none of their bounds. */
void norm_y_alone(Norm *norm, double *y);
