/* A GPU shows that a kernel races, and not where. The emulator is given the same cases for that. */
#pragma once

#include "results/run_result.h"
#include "supervisor/find_subjects.h"

/* Adds the lines to each group that looks like a race, if the emulator can run the subject. */
void locate_races(SubjectList *subjects, const SubjectEntry *entry, SubjectRun *run,
                  const Settings *settings, Pool *pool);
