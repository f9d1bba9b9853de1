/* Searches for the fewest changes to its declaration with which a failing subject passes. What it
 * finds is only reported: the verdict stands. */
#pragma once

#include "plan/plan.h"
#include "results/run_result.h"
#include "supervisor/worker_pool.h"

/* The failures have been explained. A remedy has passed all that `request` then draws. */
Remedy find_remedy(const SubjectRun *run, WorkerPool *workers, const Settings *settings,
                   const Request *request, uint64_t seed);
