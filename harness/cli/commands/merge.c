/* `merge`: the JSON reports of a run's shards, as one run. */

#include "results/merge.h"

#include <errno.h>

#include "cli/commands/commands.h"
#include "cli/session.h"
#include "reports/console.h"
#include "reports/json_read.h"

static bool read_report(const char *path, Run *run, Error *error) {
    Pool pool = {0};
    Bytes text;
    bool read = file_read(path, MOST_STORED_BYTES, &pool, &text, error) &&
                (report_parse(text, run, error) || FAIL(error, "%s: %s", path, error->text));
    pool_free(&pool);
    return read;
}

/* `paths` has the file that each shard came from. */
static bool add_report(Run *run, const char *first, const char *path, const char **paths,
                       Error *error) {
    Run from = {0};
    bool added = read_report(path, &from, error);
    if (added && runs_differ_in(run, &from))
        added =
            FAIL(error,
                 "%s and %s are of different runs: they differ in %s; merge the shards of one run",
                 first, path, runs_differ_in(run, &from));
    if (added && paths[from.shard.index])
        added =
            FAIL(error, "%s and %s are the same shard; keep one", paths[from.shard.index], path);
    if (added)
        paths[from.shard.index] = path;
    added = added && (run_join(run, &from) || FAIL(error, "out of memory"));
    run_free(&from);
    return added;
}

static void note_missing(Run *run, const char **paths) {
    enum { MOST_NAMED = 12 };
    Text numbers = {""};
    int missing = 0;
    for (int shard = 1; shard <= run->shard.count; shard++)
        if (!paths[shard] && missing++ < MOST_NAMED)
            APPEND(numbers.text, "%s%d", missing > 1 ? ", " : "", shard);
    LongText why = long_text("shard%s %s%s of %d %s missing", missing > 1 ? "s" : "", numbers.text,
                             missing > MOST_NAMED ? " and more" : "", run->shard.count,
                             missing > 1 ? "are" : "is");
    run->missing = missing ? pool_text(&run->pool, why.text) : run->missing;
    run->shard = (Shard){0};
}

static bool merge(const Options *o, Run *run, Error *error) {
    if (!o->operand_count)
        return FAIL(error, "merge takes JSON reports, as in `normcheck merge shard*.json`");
    int baseline_edition = run->baseline_edition;
    if (!read_report(o->operands[0], run, error))
        return false;
    run->baseline_edition = baseline_edition;
    const char **paths = pool_zeros(&run->pool, run->shard.count + 1, sizeof *paths);
    if (!paths)
        return FAIL(error, "out of memory");
    paths[run->shard.index] = o->operands[0];
    for (int i = 1; i < o->operand_count; i++)
        if (!add_report(run, o->operands[0], o->operands[i], paths, error))
            return false;
    note_missing(run, paths);
    return true;
}

ExitCode command_merge(const Options *options, Error *error) {
    Session session;
    ExitCode code = EXIT_USAGE;
    if (session_open(&session, options, error) && merge(options, &session.run, error)) {
        session.started = seconds_now() - session.run.seconds;
        code = session_report(&session, write_console, error);
    } else if (errno == ENOMEM) {
        code = EXIT_INCOMPLETE;
    }
    session_close(&session);
    return code;
}
