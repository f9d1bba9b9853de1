/* The factors of dropout, from a mask that the kernel has drawn. Any mask of zeros and ones is
 * right here; checks/dropout_masks.c asks whether it looks random. */
#pragma once

#include "oracle/stage.h"

typedef struct {
    Bounded mask, factors;
} Dropout;

Dropout dropout_open(const Stage *stage, Pool *pool);

/* Also leaves the mask as the stage's side output. */
Bounded dropout_factors(const Dropout *dropout, Stage *stage, const Group *piece);
