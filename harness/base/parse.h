/* Numbers, names and shapes as people type them. Flags and case ids are read through these. */
#pragma once

#include "base/text.h"
#include "include/normcheck.h"

/* Each takes the whole of `text` or returns false. */
bool parse_integer(const char *text, int64_t *value);
bool parse_unsigned(const char *text, uint64_t *value);
bool parse_finite(const char *text, double *value);

/* These also say what would have been allowed. */
bool parse_whole(const char *text, int64_t least, int64_t most, int64_t *value, Error *error);
bool parse_amount(const char *text, bool may_be_zero, double *value, Error *error);
bool parse_duration(const char *text, double *seconds, Error *error); /* 90, 90s, 10m or 1h30m */

typedef struct {
    int rank;
    int64_t dims[NC_MAX_RANK];
} Shape;

/* Far past any device's memory, and small enough that sizes in bytes cannot overflow. */
#define MAX_ELEMENTS (INT64_C(1) << 40)

/* Reads 4,2,2,4 or 4x2x2x4 or (4, 2, 2, 4) or [4,2,2,4]. */
bool parse_shape(const char *text, Shape *shape, Error *error);
Text shape_text(const Shape *shape);                         /* 4x2x2x4 */
int64_t shape_product(const Shape *shape, int from, int to); /* of the axes from..to-1 */

/* Whether two names are the same but for case, hyphens and underscores. */
bool same_name(const char *a, const char *b);

/* The index of the name that `text` is most likely a typo of, or -1 if none is close. */
int nearest_name(const char *text, const char *const *names, int count);

/* Finds `text` among `names`, or explains that it is no `kind` and lists those that are. */
bool parse_name(const char *text, const char *kind, const char *const *names, int count, int *index,
                Error *error);
