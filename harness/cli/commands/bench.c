/* `bench`: checks each case, and times what passes. */
#include <stdlib.h>

#include "cli/check_subject.h"
#include "cli/commands/commands.h"
#include "device/gpu_survey.h"
#include "reports/console_bench.h"

/* The default shapes are sized for a GPU, and would keep a host subject busy for an hour. */
static bool choose_suite(Options *o, const SubjectList *subjects, Error *error) {
    bool gpu = false;
    for (int64_t i = 0; i < subjects->count; i++)
        gpu |= subjects->entries[i].target.subject.device == NC_CUDA && has_gpu();
    if (!o->suite_name && !o->request.sweep_count && !o->request.case_count) {
        o->suite_name = gpu ? "bench" : "bench-small";
        if (!suite_load(o->suite_name, &o->suite, &o->pool, error) ||
            !suite_apply(&o->suite, &o->request, error))
            return false;
    }
    for (int64_t i = 0; i < o->suite.count; i++)
        o->suite.entries[i].for_timing = true;
    return true;
}

ExitCode command_bench(const Options *given, Error *error) {
    Options o = *given;
    o.pool = (Pool){0};
    o.settings.timed = true;
    o.limits.jobs = 1; /* or the workers would disturb each other's timings */
    o.limits.all_threads = true;
    setenv("NORMCHECK_UNGUARDED", "1", 1); /* a framework is timed with its own allocator */
    Session session;
    ExitCode code = EXIT_USAGE;
    if (session_open(&session, &o, error) && session_load(&session, o.operand_count, error) &&
        choose_suite(&o, &session.subjects, error)) {
        session.run.suite = o.suite_name ? o.suite_name : session.run.suite;
        for (int i = 0; i < session.subjects.count; i++)
            check_subject(&session, i, o.suite.entries);
        code = session_report(&session, write_timings, error);
    }
    session_close(&session);
    pool_free(&o.pool);
    return code;
}
