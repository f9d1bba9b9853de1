/* Puts the places of wrong elements into words. */
#pragma once

#include "base/text.h"

/* Says where the scores over 1 lie among `rows` by `cols` of them. */
Text describe_pattern(const double *scores, int64_t rows, int64_t cols, const char *row,
                      const char *col);
