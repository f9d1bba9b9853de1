/* One worker process, seen from the supervisor. */
#pragma once

#include <sys/types.h>

#include "worker/shared_state.h"

/* A worker that has been dismissed gets this long to run the subject's exit handlers. */
static const double GRACE = 2;

typedef struct {
    pid_t pid; /* 0 when there is none */
    int socket, output;
    SharedState *shared;
    char printed[200]; /* the end of what it printed since it was last asked */
} Process;

/* A subject, and where it is to be found. An index of -1 asks what the library has. */
typedef struct {
    const char *library;
    int index;
    Subject subject;
} Target;

/* How to run a Python subject. */
typedef struct {
    const char *program; /* or NULL for the usual one */
    const char **hints;  /* the flags that tell of a subject with no adapter, as --name=value */
    int hint_count;
} Python;

static inline const char *python_program(const Python *python) {
    return python->program ? python->program : "python3";
}

bool process_start(Process *process, const Target *target, const Python *python, Error *error);

/* Asks it to serve the jobs in its shared state. */
void process_ask(Process *process);

typedef enum { STILL_WORKING, ANSWERED, DIED, TIMED_OUT } Progress;

/* Takes in what it has printed and says how it stands, without blocking. `call_limit` is in
 * seconds for the subject, and `own_limit` for normcheck's part of the work. */
Progress process_check(Process *process, double call_limit, double own_limit);

/* Sleeps until one of them has news, a signal comes, or a short while has passed. */
void process_wait(Process *const *processes, int count);

/* Tells an idle worker to leave. It need not be called before process_end. */
void process_dismiss(Process *process);

/* Gives it until `deadline` to leave, then ends it and all that it started. Returns its wait
 * status. The shared state stays readable until process_free. */
int process_end(Process *process, double deadline);
void process_free(Process *process);

enum { MOST_PROCESSES = 256 };
