#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/replay.h"
#include "cli/session.h"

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
    if (s->roster.count > 1)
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
    bool python = is_python_file(s->roster.entries[index].argument); /* which needs a worker */
    const char *const *tools = TOOLS[subject->subject.device];
    for (int i = 0; i < MOST_DEBUGGERS && tools[i] && !(python && strstr(tools[i], "gdb")); i++)
        subject->debug[i] =
            debug_command(s->options, &s->roster.entries[index], c, tools[i], &s->run.pool);
}

/* Leaves in `trouble` what kept the tensors from being shown or written. */
static void explain_each(Session *s, Case *c, Error *trouble) {
    Request request = {.cases = c, .case_count = 1};
    s->run.suite = "custom";
    s->run.seed = c->seed;
    for (int i = 0; i < s->roster.count; i++) {
        s->inquiry = pool_zeros(&s->run.pool, 1, sizeof *s->inquiry);
        if (!s->inquiry)
            return;
        SET_TEXT(s->inquiry->folder, "%s", s->options->dump ? s->options->dump : "");
        session_check(s, i, &request);
        s->run.subjects[i].closeups = s->inquiry->closeups;
        add_debuggers(s, i, c);
        if (*s->inquiry->error.text)
            *trouble = s->inquiry->error;
    }
}

ExitCode command_explain(const Options *options, Error *error) {
    Case c;
    if (!read_operands(options, &c, error))
        return EXIT_USAGE;
    Session session;
    ExitCode code = EXIT_USAGE;
    if (session_open(&session, options, error) && session_load(&session, 1, error) &&
        prepare_dump(&session, error)) {
        Error trouble = {""};
        explain_each(&session, &c, &trouble);
        code = session_report(&session, write_explanation, error);
        if (*trouble.text && !*error->text)
            *error = trouble;
        code = *trouble.text && code == EXIT_PASSED ? EXIT_INCOMPLETE : code;
    }
    session_close(&session);
    return code;
}
