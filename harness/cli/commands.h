/* The commands. On EXIT_USAGE, and on any other end that needs a word, `error` has it. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options.h"
#include "run/roster.h"

typedef ExitCode Command(const Options *options, Error *error);

Command command_run, command_explain, command_compare, command_bench, command_merge, command_list,
    command_init;

/* Loads the subjects that these arguments name; with none, the built-ins. */
bool load_subjects(const Options *options, int count, bool all_builtins, Roster *roster,
                   Error *error);

#endif
