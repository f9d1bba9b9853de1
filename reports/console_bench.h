/* The timings of a run, lined up so that subjects can be compared. */
#pragma once

#include "reports/report.h"

typedef struct {
    const SubjectRun *subject;
    const Case *c;
    Direction direction;
    const Timing *timing;
    bool leads;   /* the first subject that was timed on this call */
    double ratio; /* its speed over that subject's */
} TimingRow;

/* Call by call, and within a call subject by subject. Returns how many there are. */
int64_t timing_rows(const Run *run, Pool *pool, TimingRow **rows);

Text timing_label(const TimingRow *row); /* layer_norm/bf16/16384x768 forward */

Writer write_timings;
