
#include "supervisor/list_subjects.h"

#include "supervisor/compile.h"
#include "supervisor/crash_report.h"
#include "supervisor/scheduling.h"

static bool copy_subjects(const SharedState *shared, Pool *pool, Subject **subjects, int *count,
                          Error *error) {
    if (shared->unavailable)
        return FAIL(error, "%s", shared->error.text);
    *count = shared->subject_count;
    *subjects = pool_take(pool, *count, sizeof **subjects);
    if (!*subjects)
        return FAIL(error, "out of memory");
    memcpy(*subjects, shared->subjects, sizeof **subjects * (size_t)*count);
    return true;
}

bool list_subjects(const char *library, const Limits *limits, Pool *pool, Subject **subjects,
                   int *count, Error *error) {
    Process process;
    Process *waiting = &process;
    if (!process_start(&process, &(Target){library, .index = -1}, &limits->python, error))
        return false;
    double limit =
        MAX(limits->timeout, DEFAULT_TIMEOUT * (is_python_subject(library) ? SLOW_FACTOR : 1));
    Progress progress = STILL_WORKING;
    process_ask(&process);
    while (progress == STILL_WORKING && !*limits->interrupted) {
        process_wait(&waiting, 1);
        progress = process_check(&process, limit, limit);
    }
    process_dismiss(&process);
    int status = process_end(&process, progress == DIED ? seconds_now() + GRACE : 0);
    bool described =
        progress == ANSWERED && copy_subjects(process.shared, pool, subjects, count, error);
    if (progress != ANSWERED)
        error_set(error, "%s",
                  crash_report(&process, status, progress == TIMED_OUT ? limit : 0).message);
    process_free(&process);
    return described;
}
