/* The writers. Each is given the whole run once it is over, and sees results, never tensors. */
#ifndef REPORTS_REPORT_H
#define REPORTS_REPORT_H

#include <limits.h>
#include <stdio.h>

#include "core/run.h"

/* False if it could not be made; errors of the file itself are left for the caller to find. */
typedef bool Writer(FILE *file, const Run *run);

Writer write_console, write_tap, write_junit;

typedef struct {
    const char *flag;
    Writer *write;
} Format;

enum { FORMAT_COUNT = 2 };
extern const Format FORMATS[FORMAT_COUNT];

/* Finds out, before the run, whether a report could be written there. */
bool report_can_go(const char *path, Error *error);

/* A regular file is replaced whole or left as it was. */
bool report_save(const char *path, Writer *write, const Run *run, Error *error);

/* Facts that every report records, as names and values. */
typedef struct {
    const char *name;
    Word value;
} Fact;

enum { FACT_COUNT = 6 };
void run_facts(const Run *run, Fact facts[FACT_COUNT]);

/* A failed case's details, as names and one-line values. Returns how many there are. */
typedef struct {
    const char *name;
    const char *value; /* into `room`, or into the run */
    char room[sizeof(CaseId)];
} Detail;

enum { MOST_DETAILS = 12 };
int failure_details(const SubjectRun *subject, int64_t index, Detail details[MOST_DETAILS]);

/* The distinct reasons that cases or their directions were skipped for, the commonest first. */
typedef struct {
    const char *reason; /* NULL stands for all the rarer ones */
    int64_t count;
} Skip;

enum { MOST_SKIPS = 8 };
int subject_skips(const SubjectRun *subject, Skip skips[MOST_SKIPS]);

#endif
