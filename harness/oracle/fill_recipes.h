/* The fills. Each gives the recipes of a group's x and dy. */
#pragma once

#include "oracle/case_data.h"
#include "oracle/recipe.h"

enum { GROUP_DRAWS = 5 };

/* Sets the recipes of one group from that group's own draws. */
void recipes_for(const CaseData *data, const uint32_t draws[GROUP_DRAWS], Recipe *x, Recipe *dy);
