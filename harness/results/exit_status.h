/* Whether a run passed, failed or is incomplete. */
#pragma once

#include "results/run_result.h"

typedef enum { EXIT_PASSED, EXIT_FAILED, EXIT_USAGE, EXIT_INCOMPLETE } ExitCode;
extern const char *const CONCLUSIONS[EXIT_INCOMPLETE + 1];

/* `why` says what is missing from an incomplete run, and is otherwise empty. */
ExitCode run_conclusion(const Run *run, LongText *why);

/* Whether it has neither passed nor failed. */
bool run_is_incomplete(const Run *run);
