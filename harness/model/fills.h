/* The names of the kinds of data. oracle/fill_recipes.c says what each one is. */
#pragma once

#include "base/text.h"

/* The numbers seed the data, so new fills go at the end. */
typedef enum {
    FILL_NORMAL,
    FILL_VARIED,
    FILL_OFFSET,
    FILL_PLATEAU,
    FILL_TINY,
    FILL_LARGE,
    FILL_CONSTANT,
    FILL_TAIL,
    FILL_IMPULSE,
    FILL_VAST,
    FILL_SEESAW,
    FILL_RANGE, /* sound kernels fail it too, so it is drawn only on request */
    FILL_COUNT,
    FILL_GIVEN = FILL_COUNT /* read from files, so it cannot be drawn again */
} Fill;

extern const char *const FILL_NAMES[FILL_COUNT + 1];
bool fill_parse(const char *text, Fill *fill, Error *error);
