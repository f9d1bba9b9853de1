#include "cli/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/version.h"
#include "cli/choose_subjects.h"
#include "cli/report_files.h"
#include "reports/escape.h"
#include "reports/github_summary.h"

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

    s->baseline = baseline_load(o->baseline, o->update_baseline, error);
    return s->baseline && (!o->update_baseline || file_can_go(o->baseline, error));
}

bool session_open(Session *s, const Options *o, Error *error) {
    *s = (Session){.options = o, .started = seconds_now(), .bar = progress_open(stderr)};
    s->out = s->console = own_output(o);
    if (!reports_can_go(o, error))
        return false;
    reports_void(o, "the run has not finished", false);
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (o->reports[i] && is_stdout(o->reports[i]))
            s->console = stderr;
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
    s->run.settings.edition = s->run.edition;
    return true;
}

bool session_load(Session *s, int count, Error *error) {
    if (!choose_subjects(s->options, count, false, &s->subjects, error)) {
        s->run.interrupted = *s->options->limits.interrupted;
        s->subjects.count = 0;
        /* An interruption is no mistake of the user's, and still gets its reports. */
        return s->run.interrupted;
    }
    s->run.is_of_files = s->subjects.is_of_files;
    s->run.subjects = pool_zeros(&s->run.pool, s->subjects.count, sizeof(SubjectRun));
    return s->run.subjects || FAIL(error, "out of memory");
}

static bool write_through(FILE *file, Writer *write, const Run *run, Error *error) {
    return (write(file, run) && !fflush(file) && !ferror(file)) ||
           FAIL(error, "cannot write the report: %s", strerror(errno));
}

/* Nobody asked normcheck for it, so a summary that cannot be written is only a warning. */
static void add_job_summary(const Run *run) {
    const char *path = getenv("GITHUB_STEP_SUMMARY");
    if (!path || !*path)
        return;
    FILE *file = fopen(path, "ae");
    bool has_room = !file || summary_has_room(ftell(file));
    bool written = file && has_room && write_summary(file, run);
    if (file && !fclose(file) && written)
        return;
    fputs("normcheck: warning: ", stderr);
    put_clean(stderr,
              long_text("no job summary was written to %s: %s", path,
                        has_room ? strerror(errno) : "GitHub takes 1 MiB from a step")
                  .text,
              "");
    fputc('\n', stderr);
}

static bool write_streams(const Session *s, Error *error) {
    const Options *o = s->options;
    bool written = reports_save(o, &s->run, true, error);
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (o->reports[i] && is_stdout(o->reports[i]))
            written &= write_through(s->out, FORMATS[i].write, &s->run, error);
    if (written)
        add_job_summary(&s->run);
    return written;
}

/* The run is then incomplete, and the files that were written must say so too. */
static void note_unwritten(Session *s, const Error *error) {
    Error ignored;
    if (s->run.missing)
        return;
    s->run.missing = pool_text(&s->run.pool, error->text);
    s->run.missing = s->run.missing ? s->run.missing : "out of memory";
    reports_save(s->options, &s->run, false, &ignored);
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
    if (!written || !reports_save(o, run, false, error))
        note_unwritten(s, error);
    if (!write_streams(s, error))
        note_unwritten(s, error);
    if (!write_through(s->console, console, run, error))
        note_unwritten(s, error);
    LongText why;
    return run_conclusion(run, &why);
}

void session_close(Session *s) {
    subjects_free(&s->subjects);
    run_free(&s->run);
    baseline_free(s->baseline);
    if (s->out != stdout)
        fclose(s->out);
}
