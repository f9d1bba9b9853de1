/* Numbers and names as people type them. Flags and case ids are read through these. */
#pragma once

#include "base/text.h"

/* Each takes the whole of `text` or returns false. */
bool parse_integer(const char *text, int64_t *value);
bool parse_unsigned(const char *text, uint64_t *value);
bool parse_finite(const char *text, double *value);

/* These also say what would have been allowed. */
bool parse_whole(const char *text, int64_t least, int64_t most, int64_t *value, Error *error);
bool parse_amount(const char *text, bool may_be_zero, double *value, Error *error);
bool parse_duration(const char *text, double *seconds, Error *error); /* 90, 90s, 10m or 1h30m */

/* Whether two names are the same but for case, hyphens and underscores. */
bool same_name(const char *a, const char *b);

/* The index of the name that `text` is most likely a typo of, or -1 if none is close. */
int nearest_name(const char *text, const char *const *names, int count);

/* Finds `text` among `names`, or explains that it is no `kind` and lists those that are. */
bool parse_name(const char *text, const char *kind, const char *const *names, int count, int *index,
                Error *error);
