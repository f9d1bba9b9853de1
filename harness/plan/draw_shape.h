/* Draws shapes: first the size and number of the groups, which are what kernels dispatch on, then
 * some axes that give them. */
#pragma once

#include "plan/features.h"

/* Sets the shape, axis and groups of a case whose op is set. False if the levels allow none. */
bool draw_shape(Space *space, Levels *levels, Case *c);

/* Sets the axis and groups of a case whose shape is given. */
void draw_axis_and_groups(Space *space, Case *c);

/* Tiles a case so that about `most` elements are drawn. False if its shape does not allow it. */
bool tile_case(Case *c, int64_t most);
