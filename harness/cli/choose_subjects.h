/* From the operands and --subject to the subjects that a command works on. */
#pragma once

#include "cli/options.h"
#include "supervisor/find_subjects.h"

/* Loads the subjects that these arguments name; with none, the built-ins. */
bool choose_subjects(const Options *options, int count, bool all_builtins, SubjectList *subjects,
                     Error *error);
