/* What the commands that give a verdict share: checking subjects, and delivering the reports. */
#pragma once

#include "cli/options.h"
#include "reports/baseline.h"
#include "reports/terminal.h"
#include "results/exit_status.h"
#include "supervisor/find_subjects.h"

typedef struct {
    const Options *options;
    SubjectList subjects;
    Baseline *baseline; /* or NULL */
    Run run;
    FILE *out;     /* the real standard output */
    FILE *console; /* that, unless a report takes it */
    ProgressBar bar;
    double started;
    DetailsRequest *details_request; /* for the next check to answer, or NULL */
} Session;

/* Checks where the reports go, and reads the baseline. The session must be closed either way. */
bool session_open(Session *session, const Options *options, Error *error);

/* Loads the subjects that the first `count` operands name. */
bool session_load(Session *session, int count, Error *error);

/* Writes the reports, with `console` as the view for people, and gives the exit code. */
ExitCode session_report(Session *session, Writer *console, Error *error);

void session_close(Session *session);
