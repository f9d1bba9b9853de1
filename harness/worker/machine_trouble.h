/* Errors that a subject passes on, and that are of the machine's set-up and not of its kernel. */
#pragma once

#include "results/case_result.h"

/* Whether `said` names one. If so, `error` has it with the versions and the remedy. `toolkit` is
 * the CUDART_VERSION that the subject was built with, or 0. */
bool is_machine_trouble(const char *said, const Machine *machine, int toolkit, Error *error);
