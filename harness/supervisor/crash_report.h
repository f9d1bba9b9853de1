/* Says what happened to a worker that did not answer, from its shared state and its wait status. */
#pragma once

#include "supervisor/worker_process.h"

/* `waited` is the time-out that it ran past, or 0 if it died by itself. */
Failure crash_report(const Process *process, int status, double waited);
