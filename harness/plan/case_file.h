/* Reads a case file: some requests, and tolerances. */
#pragma once

#include "plan/request.h"

enum { CASE_FILE_VERSION = 1 };

typedef struct {
    Request *entries; /* each leads to the next, once the flags are applied */
    int64_t count, capacity;
    ToleranceOverride *overrides;
    int64_t override_count, override_capacity;
} Suite;

/* An error's message starts with the line and a colon. */
bool suite_parse(const char *text, size_t size, Suite *suite, Pool *pool, Error *error);
