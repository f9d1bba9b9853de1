/* A suite is a case file: some requests, and tolerances. docs/cases.md gives the format. */
#pragma once

#include "plan/request.h"

enum { CASE_FILE_VERSION = 1, SUITE_COUNT = 7 };
extern const char *const SUITE_NAMES[SUITE_COUNT];

typedef struct {
    Request *entries; /* each leads to the next, once the flags are applied */
    int64_t count, capacity;
    ToleranceOverride *overrides;
    int64_t override_count, override_capacity;
} Suite;

/* Reads a built-in suite by its name, or any case file. The memory is from `pool`. */
bool suite_load(const char *name, Suite *suite, Pool *pool, Error *error);

/* An error's message starts with the line and a colon. */
bool suite_parse(const char *text, size_t size, Suite *suite, Pool *pool, Error *error);

/* Lets the flags override the entries. */
bool suite_apply(Suite *suite, const Request *flags, Error *error);
