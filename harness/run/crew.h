/* The supervisor: runs one subject's cases on worker processes, and replaces those that it loses.
 * It loads neither the subject nor CUDA itself, unless it is asked to work in process. */
#ifndef RUN_CREW_H
#define RUN_CREW_H

#include <signal.h>

#include "core/closeup.h"
#include "core/result.h"
#include "core/settings.h"
#include "core/subject.h"
#include "run/process.h"

typedef struct {
    int jobs;       /* 0 chooses by device */
    double timeout; /* seconds for one call; 0 chooses by size */
    int max_crashes;
    bool fail_fast, in_process;
    bool all_threads;   /* however few the jobs */
    const char *python; /* or NULL */
    const volatile sig_atomic_t *interrupted;
} Limits;

enum { DEFAULT_MAX_CRASHES = 10, DEFAULT_TIMEOUT = 20 };

typedef enum {
    RAN_ALL,
    CUT_SHORT, /* by a signal, by crashes, by --fail-fast or by the system */
    OUT_OF_TIME,
    UNAVAILABLE /* the subject cannot run here */
} Ending;

/* Is told of each case that ran, in any order. Returns whether it is a known failure, which counts
 * towards no limit. */
typedef bool Sink(void *context, int64_t index, const Result *result);

typedef struct Crew Crew;

Crew *crew_open(const Target *target, const Limits *limits);
void crew_close(Crew *crew);

/* `why` explains any ending but RAN_ALL. */
Ending crew_run(Crew *crew, const Case *cases, int64_t count, const Settings *settings, Sink *sink,
                void *context, Error *why);

/* No case is started after this time, unless it is 0. */
void crew_set_deadline(Crew *crew, double deadline);

/* The cases that follow answer this inquiry, until it is set to NULL. */
void crew_inquire(Crew *crew, Inquiry *inquiry);
/* Runs one case, and answers the inquiry if there is one. False if it could not be run. */
bool crew_try(Crew *crew, const Case *c, const Settings *settings, Result *result,
              Inquiry *inquiry);

const Machine *crew_machine(const Crew *crew);

/* Lists a library's subjects, into memory from `pool`. */
bool describe_library(const char *library, const Limits *limits, Pool *pool, Subject **subjects,
                      int *count, Error *error);

#endif
