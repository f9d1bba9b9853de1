/* Runs a case after exactly the calls that are asked for. */
#pragma once

#include "model/sequence.h"
#include "supervisor/worker_pool.h"

/* Makes the calls that come before, on a pool of one worker, and puts the one that comes between
 * into the settings. False if they could not all be made. */
bool sequence_begin(WorkerPool *workers, const Sequence *sequence, Settings *settings);

/* The sequence and then the case, in a process that has made no other call. */
bool try_in_fresh_process(const WorkerPool *like, const Sequence *sequence, const Case *c,
                          const Settings *settings, CaseResult *result);
