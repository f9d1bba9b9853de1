/* The commands. On EXIT_USAGE, and on any other end that needs a word, `error` has it. */
#pragma once

#include "cli/options.h"
#include "results/exit_status.h"

typedef ExitCode Command(const Options *options, Error *error);

Command command_run, command_explain, command_compare, command_bench, command_merge, command_list,
    command_init, command_doctor;
