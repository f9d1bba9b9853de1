/* The commands. On EXIT_USAGE, and on any other end that needs a word, `error` has it. */
#pragma once

#include "cli/options.h"
#include "supervisor/find_subjects.h"

typedef ExitCode Command(const Options *options, Error *error);

Command command_run, command_explain, command_compare, command_bench, command_merge, command_list,
    command_init;

/* Loads the subjects that these arguments name; with none, the built-ins. */
bool choose_subjects(const Options *options, int count, bool all_builtins, SubjectList *subjects,
                     Error *error);
