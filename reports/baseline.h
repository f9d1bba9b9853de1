/* A file of known failures: for each subject and case, what goes wrong in it. */
#pragma once

#include "base/file.h"
#include "results/run_result.h"

typedef struct json_t Baseline;

/* A missing file gives an empty baseline if it `may_be_new`. */
Baseline *baseline_load(const char *path, bool may_be_new, Error *error);
Baseline *baseline_parse(Bytes text, Error *error);
void baseline_free(Baseline *baseline);

/* The edition whose cases it lists. 0 for a new baseline. */
int baseline_edition(const Baseline *baseline);

/* Sets one record's status. With no baseline it does nothing. */
void baseline_mark(const Baseline *baseline, const SubjectRun *subject, int64_t index);
void baseline_mark_all(const Baseline *baseline, const Run *run);

/* Takes in the run's failures and fixes, and its edition, and saves it. Cases that did not run
 * stay as they are. */
bool baseline_update(Baseline *baseline, const Run *run, const char *path, Error *error);
