/* Commands for the user to paste, which carry over the flags that decide a verdict. */
#pragma once

#include "cli/options.h"
#include "supervisor/find_subjects.h"

/* Shows the group's smallest case again. The text is from `pool`. */
const char *replay_command(const Options *options, const SubjectEntry *entry,
                           const FailureGroup *group, Pool *pool);

/* The same `compare` again. */
const char *compare_command(const Options *options, Pool *pool);

/* Runs a case in one process, under a tool such as "gdb --args". */
const char *debug_command(const Options *options, const SubjectEntry *entry, const Case *c,
                          const char *tool, Pool *pool);
