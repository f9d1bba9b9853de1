/* Reads the command line by the table of flags. */
#pragma once

#include "cli/flags.h"

/* `argv` starts at the command's name. */
bool options_read(Options *options, Commands command, int argc, char **argv, Error *error);

void options_print_help(FILE *file, Commands command);
