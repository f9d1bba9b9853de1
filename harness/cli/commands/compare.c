/* `compare`: the verdict on one call that was made elsewhere. */
#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/replay_command.h"
#include "cli/session.h"
#include "dumps/check.h"
#include "dumps/doubts.h"
#include "explain/explain.h"
#include "reports/console_explain.h"

static bool read_hints(const Options *o, DumpHints *hints, Error *error) {
    const Request *r = &o->request;
    if (o->operand_count != 1 || o->extra_count || __builtin_popcount(r->ops) != 1)
        return FAIL(error, "compare takes one folder or file, and one op, as in `normcheck compare "
                           "DIR --op rms_norm`");
    if (__builtin_popcount(r->dtypes) > 1 || r->eps_count > 1)
        return FAIL(error, "the files are of one call; give one --dtype and one --eps");
    *hints = (DumpHints){.op = (Op)__builtin_ctz(r->ops),
                         .has_dtype = r->dtypes,
                         .dtype = r->dtypes ? (Dtype)__builtin_ctz(r->dtypes) : F32,
                         .has_axis = r->has_axis,
                         .axis = r->axis,
                         .groups = r->groups,
                         .eps = r->eps_count ? r->eps[0] : DEFAULT_EPS,
                         .momentum = o->momentum,
                         .conventions = o->settings.conventions.added,
                         .fusion = o->fusion,
                         .ignores_unknown = o->ignores_unknown};
    return true;
}

static bool judge_into(Session *s, const Dump *dump) {
    Run *run = &s->run;
    ElementDetails *details = pool_zeros(&run->pool, DIRECTION_COUNT, sizeof *details);
    SubjectRun *subject = run->subjects = pool_take(&run->pool, 1, sizeof *subject);
    if (!details || !subject)
        return false;
    run->suite = "files";
    run->subject_count = 1;
    *subject = (SubjectRun){dump->subject,
                            .named = true,
                            .edition = run->edition,
                            .cases = malloc(sizeof(Case)),
                            .records = calloc(1, sizeof(Record)),
                            .details = details};
    CaseResult result;
    if (!subject->cases || !subject->records ||
        !dump_judge(dump, &run->settings, s->options->brief, &result, details))
        return false;
    subject->cases[subject->count++] = dump->c;
    if (!record_keep(run, subject->records, &result) ||
        !explain_failures(subject, NULL, &run->settings, &run->pool))
        return false;
    for (FailureGroup *g = subject->groups; g < subject->groups + subject->group_count; g++) {
        g->replay = compare_command(s->options, &run->pool);
        g->replay_repeats = true;
        g->details = *details[g->direction].pattern ? &details[g->direction] : NULL;
    }
    return true;
}

ExitCode command_compare(const Options *options, Error *error) {
    DumpHints hints;
    if (!read_hints(options, &hints, error))
        return EXIT_USAGE;
    Session session;
    const Dump unread = {.is_fused = hints.fusion,
                         .has_eps_flag = options->request.eps_count,
                         .python = python_program(&options->limits.python)};
    Dump dump = unread;
    ExitCode code = EXIT_USAGE;
    if (session_open(&session, options, error) && dump_read(&dump, options->operands[0], error) &&
        dump_interpret(&dump, &hints, error)) {
        Run *run = &session.run;
        LongText unused = dump_passed_over(&dump);
        if (*dump.unread.text)
            run->missing = dump.unread.text;
        else if (*unused.text && !hints.ignores_unknown)
            run->missing =
                pool_text(&run->pool,
                          long_text("no use was found for %s; rename it, or give --ignore-unknown",
                                    unused.text)
                              .text);
        run->pool.exhausted |= dump.pool.exhausted || !judge_into(&session, &dump);
        if (run->pool.exhausted || run->subjects->records->verdict == PASSED ||
            !dump_is_in_doubt(&dump, &unread, &hints, &run->settings, error))
            code = session_report(&session, write_explanation, error);
    }
    pool_free(&dump.pool);
    session_close(&session);
    return code;
}
