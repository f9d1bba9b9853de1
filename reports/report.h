/* The text that the writers share. Each is given the whole run once it is over, and sees results,
 * never tensors. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "model/case_id.h"
#include "results/run_result.h"

/* False if it could not be made; errors of the file itself are left for the caller to find. */
typedef bool Writer(FILE *file, const Run *run);

/* Facts that every report records, as names and values. */
typedef struct {
    const char *name;
    Text value;
} Fact;

enum { FACT_COUNT = 7 };
void run_facts(const Run *run, Fact facts[FACT_COUNT]);

/* A failed case's lines, as names and one-line values. Returns how many there are. */
typedef struct {
    const char *name;
    const char *value; /* into `room`, or into the run */
    char room[sizeof(CaseId)];
} ReportLine;

enum { MOST_LINES = 18 };
int failure_lines(const SubjectRun *subject, int64_t index, ReportLine lines[MOST_LINES]);

/* A group's lines, in the order that people read them. Returns how many there are. */
int group_lines(const SubjectRun *subject, const FailureGroup *group, ReportLine lines[MOST_LINES]);

/* What the three checks of the gradients say together. */
const char *gradient_reading(const Record *record);

/* The facts in one line, and any tolerance that is not the usual one. */
LongText run_heading(const Run *run);

/* The largest share of a budget that was used, or "-" if nothing was judged. */
Text worst_text(const Tally *tally);

/* Such as "12 passed, 0 failed, 1 skipped in 0.3 s". */
LongText run_summary(const Run *run);

/* What went unchecked in a subject, a line for each reason. Returns how many there are. */
enum { MOST_GAPS = 14 };
int subject_gaps(const SubjectRun *subject, LongText gaps[MOST_GAPS]);
