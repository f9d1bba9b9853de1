/* Turns the levels of the features into a case. */
#pragma once

#include "plan/draw_shape.h"

/* rstd can reach 1 / sqrt(eps), which must fit f16 with room for its products. */
static const double LEAST_EPS_IN_F16 = 1e-6;

/* Sets the fill, eps and seed alone. False if the result is not for this subject. */
bool draw_data(Space *space, const Levels *levels, Case *c);

/* Sets the data and options of a case that has its shape, and rewrites `levels` to what the case
 * really has. False if the result is not for this subject. */
bool draw_call(Space *space, Levels *levels, Case *c);

/* draw_shape, and then draw_call. */
bool draw_case(Space *space, Levels *levels, Case *c);

/* Roughly the time that a case takes, counted in elements. */
int64_t case_cost(const Case *c);
