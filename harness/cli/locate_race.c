#include "cli/locate_race.h"

#include "model/emulation_cost.h"

/* A few seconds of emulation. It stops looking at the first race, but runs the kernel to its end.
 */
static const double MOST_COST = 1 << 24;

static bool may_be_race(const FailureGroup *group) {
    return group->cause == CAUSE_RACE || group->cause == CAUSE_NONDETERMINISTIC ||
           group->cause == CAUSE_UNKNOWN || group->cause == CAUSE_TIMEOUT;
}

static const char *find_lines(WorkerPool *workers, const Case *c, Direction direction,
                              const Settings *settings, Pool *pool) {
    CaseResult result;
    if (emulation_cost(c) > MOST_COST || !workers_try(workers, c, settings, &result, NULL))
        return NULL;
    const PassResult *pass = &result.passes[direction];
    bool is_found = any_failed(pass->outcomes) && (pass->failure.check == CHECK_SYNCHRONIZATION ||
                                                   pass->failure.symptom == SAW_TIMEOUT);
    return is_found ? pool_text(pool, pass->failure.message) : NULL;
}

void locate_races(SubjectList *subjects, const SubjectEntry *entry, SubjectRun *run,
                  const Settings *settings, Pool *pool) {
    if (!subject_needs_gpu(&run->subject))
        return;
    Settings brief = *settings;
    brief.depth = CALLS_ALONE;
    brief.repeat = 1;
    Limits limits = *subjects->limits;
    limits.jobs = 1;
    limits.timeout = 0;
    WorkerPool *workers = NULL;
    for (FailureGroup *g = run->groups; g < run->groups + run->group_count; g++) {
        Target twin;
        if (!may_be_race(g))
            continue;
        if (!workers && subjects_find_emulated_twin(subjects, entry, &twin))
            workers = workers_open(&twin, &limits);
        if (!workers)
            return;
        g->emulated = find_lines(workers, &g->smallest, g->direction, &brief, pool);
        if (!g->emulated)
            g->emulated = find_lines(workers, &run->cases[g->shown], g->direction, &brief, pool);
    }
    workers_close(workers);
}
