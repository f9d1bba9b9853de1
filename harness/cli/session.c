#include "cli/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/version.h"
#include "cli/choose_subjects.h"
#include "reports/github_summary.h"

static bool is_stdout(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static bool same_file(const char *a, const char *b) {
    struct stat one;
    struct stat other;
    if (stat(a, &one) || stat(b, &other))
        return strcmp(a, b) == 0;
    return S_ISREG(one.st_mode) && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool check_destination(const Options *o, int format, Error *error) {
    const char *path = o->reports[format];
    const char *flag = FORMATS[format].flag;
    for (int i = 0; i < format; i++)
        if (o->reports[i] &&
            (is_stdout(path) ? is_stdout(o->reports[i]) : same_file(path, o->reports[i])))
            return FAIL(error, "--%s and --%s both go to %s; give each its own file",
                        FORMATS[i].flag, flag, path);
    if (is_stdout(path))
        return true;
    /* As in `normcheck run --tap kernel.cu`, where the report's name was forgotten. */
    bool is_subject = is_source_file(path) || is_python_file(path) ||
                      (o->suite_name && same_file(path, o->suite_name));
    for (int i = 0; i < o->operand_count; i++)
        is_subject |= same_file(path, o->operands[i]) && access(path, F_OK) == 0;
    const char *ending = strrchr(path, '.');
    if (is_subject || (ending && strcmp(ending, ".so") == 0))
        return FAIL(
            error,
            "--%s %s would write over a kernel or another input; name a file for the report, or -",
            flag, path);
    return file_can_go(path, error);
}

/* A subject in this process shares its standard output, so that is pointed at standard error. */
static FILE *own_output(const Options *o) {
    if (!o->limits.in_process)
        return stdout;
    FILE *out = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w");
    if (!out)
        return stdout;
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IOLBF, 0);
    return out;
}

static bool open_baseline(Session *s, Error *error) {
    const Options *o = s->options;
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (o->reports[i] && same_file(o->reports[i], o->baseline))
            return FAIL(error, "--%s would write over the baseline; give it its own file",
                        FORMATS[i].flag);
    s->baseline = baseline_load(o->baseline, o->update_baseline, error);
    return s->baseline && (!o->update_baseline || file_can_go(o->baseline, error));
}

bool session_open(Session *s, const Options *o, Error *error) {
    *s = (Session){.options = o, .started = seconds_now(), .bar = progress_open(stderr)};
    s->out = s->console = own_output(o);
    for (int i = 0; i < FORMAT_COUNT; i++) {
        if (o->reports[i] && !check_destination(o, i, error))
            return false;
        if (o->reports[i] && is_stdout(o->reports[i]))
            s->console = stderr;
    }
    const char *unnamed =
        o->request.case_count || o->request.sweep_count ? "custom" : SUITE_NAMES[0];
    s->run = (Run){.seed = o->seed,
                   .version = NORMCHECK_VERSION,
                   .suite = o->suite_name ? o->suite_name : unnamed,
                   .tolerances = o->suite.override_count ? o->suite_name : NULL,
                   .settings_hash = settings_hash(&o->settings),
                   .shard = o->shard,
                   .settings = o->settings};
    if (o->baseline && !open_baseline(s, error))
        return false;
    s->run.baseline_edition = s->baseline ? baseline_edition(s->baseline) : 0;
    s->run.edition = o->edition ? o->edition : s->run.baseline_edition;
    if (!s->run.edition)
        s->run.edition = NEWEST_EDITION;
    return true;
}

bool session_load(Session *s, int count, Error *error) {
    if (!choose_subjects(s->options, count, false, &s->subjects, error)) {
        s->run.interrupted = *s->options->limits.interrupted;
        s->subjects.count = 0;
        /* An interruption is no mistake of the user's, and still gets its reports. */
        return s->run.interrupted;
    }
    s->run.subjects = pool_zeros(&s->run.pool, s->subjects.count, sizeof(SubjectRun));
    return s->run.subjects || FAIL(error, "out of memory");
}

static bool write_through(FILE *file, Writer *write, const Run *run, Error *error) {
    return (write(file, run) && !fflush(file) && !ferror(file)) ||
           FAIL(error, "cannot write the report: %s", strerror(errno));
}

typedef struct {
    Writer *write;
    const Run *run;
} Report;

static bool write_report(FILE *file, const void *what) {
    const Report *report = what;
    return report->write(file, report->run);
}

static bool add_job_summary(const Run *run, Error *error) {
    const char *path = getenv("GITHUB_STEP_SUMMARY");
    if (!path || !*path)
        return true;
    FILE *file = fopen(path, "ae");
    bool written = file && write_summary(file, run);
    return (file && !fclose(file) && written) ||
           FAIL(error, "cannot write the job summary %s: %s", path, strerror(errno));
}

ExitCode session_report(Session *s, Writer *console, Error *error) {
    const Options *o = s->options;
    Run *run = &s->run;
    run->interrupted |= *o->limits.interrupted != 0;
    run->seconds = seconds_now() - s->started;
    run->gate = o->gate;
    if (run->pool.exhausted) {
        error_set(error, "out of memory; try fewer --cases");
        return EXIT_INCOMPLETE;
    }
    error->text[0] = '\0';
    bool written = !o->update_baseline || baseline_update(s->baseline, run, o->baseline, error);
    if (o->update_baseline && written)
        run->baseline_edition = run->edition;
    baseline_mark_all(s->baseline, run);
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (o->reports[i])
            written &= is_stdout(o->reports[i])
                           ? write_through(s->out, FORMATS[i].write, run, error)
                           : file_save(o->reports[i], write_report,
                                       &(Report){FORMATS[i].write, run}, error);
    written &= add_job_summary(run, error);
    written &= write_through(s->console, console, run, error);
    LongText why;
    ExitCode code = run_conclusion(run, &why);
    return code == EXIT_PASSED && !written ? EXIT_INCOMPLETE : code;
}

void session_close(Session *s) {
    subjects_free(&s->subjects);
    run_free(&s->run);
    baseline_free(s->baseline);
    if (s->out != stdout)
        fclose(s->out);
}
