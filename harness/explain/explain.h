/* Turns a subject's failed cases into a few groups, each with its cause, its smallest case and its
 * boundary. It finds these out by giving the workers more cases. */
#pragma once

#include "results/run_result.h"
#include "supervisor/worker_pool.h"

/* With no workers, only the cases that have run are used. False if memory runs out. */
bool explain_failures(SubjectRun *subject, WorkerPool *workers, const Settings *settings,
                      Pool *pool);
