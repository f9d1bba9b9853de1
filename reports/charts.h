/* The pictures of the HTML page, as inline SVG. They hold numbers only, never a user's text. */
#pragma once

#include <stdio.h>

#include "results/run_result.h"

/* Passes and failures by rows and cols. */
void chart_grid(FILE *file, const SubjectRun *subject);

/* Error over budget, element by element. */
void chart_heat(FILE *file, const ErrorMap *map);

/* One call's speed against a copy's, in the colour of a subject. */
void chart_speed(FILE *file, const Timing *timing, int subject);

/* How many passing cases used each share of their budget. */
void chart_headroom(FILE *file, const SubjectRun *subject);
