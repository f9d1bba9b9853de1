/* Says what happened to a worker that did not answer, from its board and its wait status. */
#ifndef RUN_POSTMORTEM_H
#define RUN_POSTMORTEM_H

#include "run/process.h"

/* `waited` is the time-out that it ran past, or 0 if it died by itself. */
Failure postmortem(const Process *process, int status, double waited);

#endif
