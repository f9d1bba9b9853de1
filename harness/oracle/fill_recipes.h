/* The fills. Each says how one group's x and dy are made from standard normal draws z. */
#pragma once

#include "oracle/case_data.h"

/* value = scale * z + shift + (z > rare ? step : 0) + follows * (x's own z),
 * but the group's last element is last_scale * z + last if `special_last`. */
typedef struct {
    double scale, shift, rare, step, follows;
    bool special_last;
    double last_scale, last;
} Recipe;

enum { GROUP_DRAWS = 5 };

/* Sets the recipes of one group from that group's own draws. */
void recipes_for(const CaseData *data, const uint32_t draws[GROUP_DRAWS], Recipe *x, Recipe *dy);
