/* Commands for the user to paste, which carry over the flags that decide a verdict. */
#ifndef CLI_REPLAY_H
#define CLI_REPLAY_H

#include "cli/options.h"
#include "run/roster.h"

/* Shows the group's smallest case again. The text is from `pool`. */
const char *replay_command(const Options *options, const Entry *entry, const FailureGroup *group,
                           Pool *pool);

/* The same `compare` again. */
const char *compare_command(const Options *options, Pool *pool);

/* Runs a case in one process, under a tool such as "gdb --args". */
const char *debug_command(const Options *options, const Entry *entry, const Case *c,
                          const char *tool, Pool *pool);

#endif
