/* Asks a library what subjects it has, from a worker of its own. */
#pragma once

#include "supervisor/worker_pool.h"

/* The list is in memory from `pool`. */
bool list_subjects(const char *library, const Limits *limits, Pool *pool, Subject **subjects,
                   int *count, Error *error);
