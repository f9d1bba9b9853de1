#include "cli/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/replay.h"
#include "explain/explain.h"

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
    bool is_subject = is_source_file(path);
    for (int i = 0; i < o->operand_count; i++)
        is_subject |= same_file(path, o->operands[i]) && access(path, F_OK) == 0;
    const char *ending = strrchr(path, '.');
    if (is_subject || (ending && strcmp(ending, ".so") == 0))
        return FAIL(error, "--%s %s would write over a kernel; name a file for the report, or -",
                    flag, path);
    return report_can_go(path, error);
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

bool session_open(Session *s, const Options *o, int count, Error *error) {
    *s = (Session){.options = o, .started = seconds_now(), .bar = progress_open(stderr)};
    s->out = s->console = own_output(o);
    for (int i = 0; i < FORMAT_COUNT; i++) {
        if (o->reports[i] && !check_destination(o, i, error))
            return false;
        if (o->reports[i] && is_stdout(o->reports[i]))
            s->console = stderr;
    }
    const Request *request = &o->request;
    s->run = (Run){.seed = request->seed, .settings = o->settings};
    s->run.suite =
        request->case_count || request->shape_count ? "custom" : SUITE_NAMES[request->suite];
    if (!load_subjects(o, count, false, &s->roster, error)) {
        s->run.interrupted = *o->limits.interrupted;
        s->roster.count = 0;
        return s->run
            .interrupted; /* which is no mistake of the user's, and still gets its reports */
    }
    s->run.subjects = pool_zeros(&s->run.pool, s->roster.count, sizeof(SubjectRun));
    return s->run.subjects || FAIL(error, "out of memory");
}

typedef struct {
    Session *session;
    SubjectRun *subject;
    const int64_t *indices; /* of the cases that were sent, where some were held back */
    int64_t done, failed;
} Collector;

static void collect(void *context, int64_t index, const Result *result) {
    Collector *c = context;
    Record *record = &c->subject->records[c->indices ? c->indices[index] : index];
    record_keep(&c->session->run, record, result);
    c->failed += record->verdict == FAILED;
    progress_draw(&c->session->bar, c->subject->subject.name, ++c->done, c->subject->count,
                  c->failed);
}

/* Cases that the user listed may lie outside what the subject declares. Those are skipped. */
static Plan admit(Session *s, SubjectRun *subject, Collector *collector) {
    Plan sent = {pool_take(&s->run.pool, subject->count, sizeof(Case)), 0, 0};
    int64_t *indices = pool_take(&s->run.pool, subject->count, sizeof *indices);
    for (int64_t i = 0; i < subject->count && !s->run.pool.exhausted; i++) {
        Error why;
        if (subject_admits(&subject->subject, &subject->cases[i], &why)) {
            indices[sent.count] = i;
            sent.cases[sent.count++] = subject->cases[i];
        } else {
            subject->records[i] =
                (Record){SKIPPED, .skipped[FORWARD] = pool_text(&s->run.pool, why.text)};
        }
    }
    collector->indices = indices;
    return sent;
}

static void note_machine(Machine *known, const Machine *seen) {
    if (*seen->card) {
        SET_TEXT(known->card, "%s", seen->card);
        SET_TEXT(known->driver, "%s", seen->driver);
    }
    if (*seen->cudnn)
        SET_TEXT(known->cudnn, "%s", seen->cudnn);
}

static void run_cases(Session *s, const Entry *entry, SubjectRun *subject, bool listed) {
    Run *run = &s->run;
    Collector collector = {s, subject, NULL, 0, 0};
    Plan sent = listed ? admit(s, subject, &collector) : (Plan){subject->cases, subject->count, 0};
    Crew *crew = crew_open(&entry->target, &s->options->limits);
    if (!crew)
        return;
    crew_inquire(crew, s->inquiry);
    Error why;
    Ending ending =
        crew_run(crew, sent.cases, sent.count, &run->settings, collect, &collector, &why);
    progress_clear(&s->bar);
    if (ending == UNAVAILABLE) {
        subject->skipped = pool_text(&run->pool, why.text);
        subject->count = 0;
    } else if (ending == CUT_SHORT) {
        subject->cut_short = pool_text(&run->pool, why.text);
    }
    note_machine(&run->machine, crew_machine(crew));
    crew_inquire(crew, NULL);
    const Options *o = s->options;
    bool may_try = !o->limits.in_process && !o->no_shrink && !*o->limits.interrupted;
    if (explain_failures(subject, may_try ? crew : NULL, &run->settings, &run->pool))
        for (int g = 0; g < subject->group_count; g++)
            subject->groups[g].replay = replay_command(o, entry, &subject->groups[g], &run->pool);
    crew_close(crew);
}

void session_check(Session *s, int index, const Request *request) {
    const Entry *entry = &s->roster.entries[index];
    Run *run = &s->run;
    bool fail_fast = s->options->limits.fail_fast && run_tally(run).of[FAILED];
    SubjectRun *subject = &run->subjects[run->subject_count++];
    *subject = (SubjectRun){
        .subject = entry->target.subject, .named = entry->named, .skipped = entry->missing};
    if (fail_fast && !subject->skipped)
        subject->skipped = "another subject failed first (--fail-fast)";
    if (subject->skipped)
        return;
    double started = seconds_now();
    Plan plan;
    Error why;
    bool planned = plan_make(&subject->subject, request, &plan, &why);
    subject->cases = plan.cases;
    subject->records = pool_zeros(&run->pool, plan.count, sizeof(Record));
    if (planned && plan.count && subject->records) {
        subject->count = plan.count;
        run_cases(s, entry, subject, request->case_count > 0);
    } else {
        subject->skipped = pool_text(&run->pool, why.text);
    }
    subject->seconds = seconds_now() - started;
}

static bool write_through(FILE *file, Writer *write, const Run *run, Error *error) {
    return (write(file, run) && !fflush(file) && !ferror(file)) ||
           FAIL(error, "cannot write the report: %s", strerror(errno));
}

ExitCode session_report(Session *s, Writer *console, Error *error) {
    Run *run = &s->run;
    run->interrupted |= *s->options->limits.interrupted != 0;
    run->seconds = seconds_now() - s->started;
    if (run->pool.exhausted) {
        error_set(error, "out of memory; try fewer --cases");
        return EXIT_INCOMPLETE;
    }
    Error why;
    ExitCode code = run_conclusion(run, &why);
    error->text[0] = '\0';
    bool written = true;
    for (int i = 0; i < FORMAT_COUNT; i++) {
        const char *path = s->options->reports[i];
        if (path)
            written &= is_stdout(path) ? write_through(s->out, FORMATS[i].write, run, error)
                                       : report_save(path, FORMATS[i].write, run, error);
    }
    written &= write_through(s->console, console, run, error);
    return code == EXIT_PASSED && !written ? EXIT_INCOMPLETE : code;
}

void session_close(Session *s) {
    roster_free(&s->roster);
    run_free(&s->run);
    if (s->out != stdout)
        fclose(s->out);
}
