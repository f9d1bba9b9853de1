/* Other programs, as the environment names them. */
#pragma once

#include "base/pool.h"
#include "base/text.h"

enum { MOST_COMMAND_WORDS = 16 };

/* $CC and its kin may hold several words, as in "ccache gcc". Returns how many it has put in
 * `words`, which is `otherwise` alone if the variable is empty. */
int command_from(const char *variable, const char *otherwise, Pool *pool, const char **words);

/* The start of what it prints. False if it cannot be run, or fails. `words` ends with NULL. */
bool program_output(const char *const *words, LongText *output);
