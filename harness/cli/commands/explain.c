#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/check_subject.h"
#include "cli/commands/commands.h"
#include "cli/replay_command.h"
#include "reports/console_explain.h"

static bool read_operands(const Options *o, Case *c, Error *error) {
    if (o->operand_count != 2)
        return FAIL(error, "explain takes a subject and a case id, as in `normcheck explain cpu "
                           "layer_norm/f32/4x8`");
    return case_parse(o->operands[1], c, error);
}

static bool prepare_dump(const Session *s, Error *error) {
    const char *folder = s->options->dump;
    char probe[PATH_MAX];
    if (!folder)
        return true;
    if (s->subjects.count > 1)
        return FAIL(error, "--dump takes one subject's tensors; pick one with --subject");
    SET_TEXT(probe, "%s/.", folder);
    if ((mkdir(folder, 0777) && errno != EEXIST) || access(probe, W_OK))
        return FAIL(error, "cannot write into %s: %s; give --dump a writable folder", folder,
                    strerror(errno));
    return true;
}

static void add_debuggers(Session *s, int index, const Case *c) {
    static const char *const TOOLS[][MOST_DEBUGGERS] = {
        [NC_HOST] = {"gdb --args"},
        [NC_CUDA] = {"compute-sanitizer --tool memcheck", "compute-sanitizer --tool racecheck",
                     "cuda-gdb --args"}};
    SubjectRun *subject = &s->run.subjects[index];
    bool python = is_python_subject(s->subjects.entries[index].argument); /* which needs a worker */
    const char *const *tools = TOOLS[subject_needs_gpu(&subject->subject) ? NC_CUDA : NC_HOST];
    for (int i = 0; i < MOST_DEBUGGERS && tools[i] && !(python && strstr(tools[i], "gdb")); i++)
        subject->debug[i] =
            debug_command(s->options, &s->subjects.entries[index], c, tools[i], &s->run.pool);
}

/* Leaves in `trouble` what kept the tensors from being shown or written. */
static void explain_each(Session *s, Case *c, Error *trouble) {
    Request request = {.cases = c, .case_count = 1};
    s->run.suite = "custom";
    s->run.seed = c->seed;
    for (int i = 0; i < s->subjects.count; i++) {
        s->details_request = pool_zeros(&s->run.pool, 1, sizeof *s->details_request);
        if (!s->details_request)
            return;
        SET_TEXT(s->details_request->folder, "%s", s->options->dump ? s->options->dump : "");
        check_subject(s, i, &request);
        s->run.subjects[i].details = s->details_request->details;
        add_debuggers(s, i, c);
        if (*s->details_request->error.text)
            *trouble = s->details_request->error;
    }
}

ExitCode command_explain(const Options *given, Error *error) {
    Options own = *given;
    const Options *options = &own;
    if (own.sequence.count) { /* they must all meet in one process */
        own.limits.jobs = 1;
        own.limits.all_threads = true;
    }
    Case c;
    if (!read_operands(options, &c, error))
        return EXIT_USAGE;
    Session session;
    ExitCode code = EXIT_USAGE;
    if (session_open(&session, options, error) && session_load(&session, 1, error) &&
        prepare_dump(&session, error)) {
        Error trouble = {""};
        explain_each(&session, &c, &trouble);
        if (*trouble.text)
            session.run.missing = trouble.text;
        code = session_report(&session, write_explanation, error);
        if (*trouble.text && !*error->text)
            *error = trouble;
    }
    session_close(&session);
    return code;
}
