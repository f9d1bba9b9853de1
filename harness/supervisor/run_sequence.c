#include "supervisor/run_sequence.h"

static bool ignore_result(void *context, int64_t index, const CaseResult *result) {
    (void)context, (void)index, (void)result;
    return true;
}

bool sequence_begin(WorkerPool *workers, const Sequence *sequence, Settings *settings) {
    Settings unjudged = *settings;
    Error why;
    unjudged.depth = UNJUDGED;
    settings->has_between = sequence->between != NULL;
    if (sequence->between)
        settings->between = *sequence->between;
    return workers_run(workers, sequence->before, sequence->count, &unjudged, ignore_result, NULL,
                       &why) == RAN_ALL;
}

bool try_in_fresh_process(const WorkerPool *like, const Sequence *sequence, const Case *c,
                          const Settings *settings, CaseResult *result) {
    WorkerPool *fresh = workers_open_one_more(like);
    Settings own = *settings;
    bool ran =
        fresh && sequence_begin(fresh, sequence, &own) && workers_try(fresh, c, &own, result, NULL);
    workers_close(fresh);
    return ran;
}
