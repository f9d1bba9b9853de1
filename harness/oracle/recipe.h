/* How one group's x or dy is made from standard normal draws z. */
#pragma once

#include <stdbool.h>

#include "base/simd.h"

typedef struct {
    double scale, shift, rare, step, follows;
    bool special_last; /* the group's last element has a formula of its own */
    double last_scale, last;
} Recipe;

typedef struct {
    Recipe x, dy;
} Recipes;

/* `x_z` is the draw of the same element of x. */
FORMULA double recipe_value(const Recipe *r, double z, double x_z) {
    return r->scale * z + r->shift + (z > r->rare ? r->step : 0) + r->follows * x_z;
}

FORMULA double recipe_last_value(const Recipe *r, double z) {
    return r->last_scale * z + r->last;
}
