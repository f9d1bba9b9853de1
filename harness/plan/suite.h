/* A suite is a case file, built in or the user's, with the flags applied to it. */
#pragma once

#include "plan/case_file.h"

enum { SUITE_COUNT = 7 };
extern const char *const SUITE_NAMES[SUITE_COUNT];

/* Reads a built-in suite by its name, or any case file. The memory is from `pool`. */
bool suite_load(const char *name, Suite *suite, Pool *pool, Error *error);

/* Lets the flags override the entries. */
bool suite_apply(Suite *suite, const Request *flags, Error *error);
