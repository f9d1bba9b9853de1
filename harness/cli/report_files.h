/* The files that the reports go to. From the moment that a command is read they hold this run's
 * state, so that a run which breaks off leaves no earlier run's verdict behind. */
#pragma once

#include "cli/options.h"

bool is_stdout(const char *path);

/* Whether each report can be written where it is to go, without harm to an input. */
bool reports_can_go(const Options *options, Error *error);

/* Writes those that go to files, or with `streams` those that go to pipes and terminals. A file
 * that cannot be written is removed. */
bool reports_save(const Options *options, const Run *run, bool streams, Error *error);

/* Writes the files with no result but the reason for that. `refused` is for bad usage or input. */
void reports_void(const Options *options, const char *why, bool refused);
