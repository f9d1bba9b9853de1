/* The side of normcheck that loads a subject, and so may not survive it. */
#pragma once

#include "worker/call_subject.h"

/* `normcheck --worker LIBRARY INDEX` is started with these open. An index of -1 asks only for
 * the library's descriptions. One byte on the socket asks for work, and one answers. */
#define WORKER_FLAG "--worker"
enum { WORKER_SOCKET = 200, WORKER_SHARED_STATE = 201 };

typedef struct {
    SharedState *shared;
    Source source;
    int index;
    Library library;
    Caller caller;
    bool loaded, ready;
} Worker;

/* Serves the jobs in the shared state, loading the subject first if need be. */
void worker_serve(Worker *worker);

int worker_main(const Source *source, const char *index);
