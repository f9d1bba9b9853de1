/* The part of a case that its fusions need beyond their options. */
#pragma once

#include "plan/features.h"

/* Settles rivals among the options, makes room in the shape, and draws dtypes, formats and
 * operands' shapes from those that the subject declares. A case with no fusion draws nothing. */
void draw_fusions(Space *space, Case *c);
