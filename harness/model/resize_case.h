/* Cases like a given one, at other sizes. */
#pragma once

#include "model/subject.h"

/* A case of the same kind with about this many groups of this size, in as few axes as it takes. */
Case case_resized(const Case *c, int64_t rows, int64_t width);

/* The same, at the nearest sizes that the subject takes. */
Case case_resized_for(const Subject *subject, const Case *c, int64_t rows, int64_t width);

/* Moves the channels and groups to the nearest that the subject lists, if it lists any. */
void fit_channels(const Subject *subject, Case *c);
