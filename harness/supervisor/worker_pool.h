/* The supervisor: runs one subject's cases on worker processes, and replaces those that it loses.
 * It loads neither the subject nor CUDA itself, unless it is asked to work in process. */
#pragma once

#include <signal.h>

#include "base/pool.h"
#include "supervisor/worker_process.h"

typedef struct {
    int jobs;       /* 0 chooses by device */
    double timeout; /* seconds for one call; 0 chooses by size */
    int max_crashes;
    bool fail_fast, in_process;
    bool all_threads; /* however few the jobs */
    Python python;
    const volatile sig_atomic_t *interrupted;
} Limits;

enum { DEFAULT_MAX_CRASHES = 10 };

typedef enum {
    RAN_ALL,
    CUT_SHORT, /* by a signal, by crashes, by --fail-fast or by the system */
    OUT_OF_TIME,
    UNAVAILABLE /* the subject cannot run here */
} Ending;

/* Is told of each case that ran, in any order. Returns whether it is a known failure, which counts
 * towards no limit. */
typedef bool ResultHandler(void *context, int64_t index, const CaseResult *result);

typedef struct WorkerPool WorkerPool;

WorkerPool *workers_open(const Target *target, const Limits *limits);
WorkerPool *workers_open_one_more(const WorkerPool *like); /* with one worker, not yet started */
void workers_close(WorkerPool *workers);

/* `why` explains any ending but RAN_ALL. */
Ending workers_run(WorkerPool *workers, const Case *cases, int64_t count, const Settings *settings,
                   ResultHandler *on_result, void *context, Error *why);

/* No case is started after this time, unless it is 0. */
void workers_set_deadline(WorkerPool *workers, double deadline);

/* The cases that follow answer this request, until it is set to NULL. */
void workers_request_details(WorkerPool *workers, DetailsRequest *details_request);
/* Runs one case, and answers the request if there is one. False if it could not be run. */
bool workers_try(WorkerPool *workers, const Case *c, const Settings *settings, CaseResult *result,
                 DetailsRequest *details_request);

const Machine *workers_machine(const WorkerPool *workers);

/* Whether the subject was UNAVAILABLE for a fault of the machine. */
bool workers_in_trouble(const WorkerPool *workers);
