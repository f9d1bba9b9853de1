/* The side of normcheck that loads a subject, and so may not survive it. */
#ifndef RUN_WORKER_H
#define RUN_WORKER_H

#include "run/rig.h"

/* `normcheck --worker LIBRARY INDEX` is started with these open. An index of -1 asks only for
 * the library's descriptions. One byte on the socket asks for work, and one answers. */
#define WORKER_FLAG "--worker"
enum { WORKER_SOCKET = 200, WORKER_BOARD = 201 };

typedef struct {
    Board *board;
    Source source;
    int index;
    Library library;
    Rig rig;
    bool loaded, ready;
} Worker;

/* Serves the orders on the board, loading the subject first if need be. */
void worker_serve(Worker *worker);

int worker_main(const Source *source, const char *index);

#endif
