/* Colour and a progress bar, for a person who is watching. */
#pragma once

#include <stdio.h>

#include "base/text.h"

/* All are empty unless the file is a terminal and NO_COLOR is unset. */
typedef struct {
    const char *good, *bad, *unsure, *strong, *faint, *plain;
} Palette;

Palette palette_for(FILE *file);

typedef struct {
    FILE *file; /* NULL if nobody is watching */
    double drawn;
} ProgressBar;

ProgressBar progress_open(FILE *file);
void progress_draw(ProgressBar *bar, const char *label, int64_t done, int64_t total,
                   int64_t failed);
void progress_clear(ProgressBar *bar);
