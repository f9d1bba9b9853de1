/* `merge`: the JSON reports of a run's shards, as one run. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/session.h"
#include "reports/versioned_json.h"

static const char *difference(const Run *a, const Run *b) {
    bool same_subjects = a->subject_count == b->subject_count;
    bool same_cases = true;
    for (int i = 0; same_subjects && i < a->subject_count; i++) {
        const SubjectRun *one = &a->subjects[i];
        const SubjectRun *other = &b->subjects[i];
        bool both_ran = !one->skipped && !other->skipped;
        same_subjects = strcmp(one->subject.name, other->subject.name) == 0 &&
                        (!both_ran || one->subject.conventions == other->subject.conventions);
        same_cases &= !both_ran || one->plan_hash == other->plan_hash;
    }
    return strcmp(a->version, b->version) != 0    ? "normcheck's version"
           : a->shard.count != b->shard.count     ? "the number of shards"
           : a->seed != b->seed                   ? "the seed"
           : a->settings_hash != b->settings_hash ? "the tolerances"
           : !same_subjects                       ? "the subjects"
           : !same_cases                          ? "the cases planned"
                                                  : NULL;
}

/* The group that this one is part of, which is added if there is none. */
static int join_group(SubjectRun *into, FailureGroup group, int own_groups) {
    int at = 0;
    for (; at < own_groups; at++) {
        const FailureGroup *g = &into->groups[at];
        if (g->cause == group.cause &&
            (g->cause || (g->direction == group.direction && g->first_wrong == group.first_wrong)))
            break;
    }
    if (at == own_groups) {
        group.shown += into->count;
        into->groups[into->group_count] = group;
        return into->group_count++;
    }
    FailureGroup *g = &into->groups[at];
    g->count += group.count;
    g->explained += group.explained;
    g->weighed += group.weighed;
    if (case_elements(&group.smallest) < case_elements(&g->smallest)) {
        g->smallest = group.smallest;
        g->replay = group.replay;
    }
    return at;
}

static bool join_subject(Run *run, SubjectRun *into, const SubjectRun *from) {
    size_t total = (size_t)(into->count + from->count) + 1;
    Case *cases = realloc(into->cases, total * sizeof *cases);
    into->cases = cases ? cases : into->cases;
    Record *records = realloc(into->records, total * sizeof *records);
    into->records = records ? records : into->records;
    FailureGroup *groups =
        pool_take(&run->pool, into->group_count + from->group_count, sizeof *groups);
    int *places = pool_take(&run->pool, from->group_count, sizeof *places);
    if (!cases || !records || !groups || !places)
        return false;
    into->groups = memcpy(groups, into->groups, sizeof *groups * (size_t)into->group_count);
    for (int g = 0, own = into->group_count; g < from->group_count; g++)
        places[g] = join_group(into, from->groups[g], own);
    for (int64_t i = 0; i < from->count; i++, into->count++) {
        cases[into->count] = from->cases[i];
        records[into->count] = from->records[i];
        for (Direction d = 0; d < DIRECTION_COUNT; d++)
            if (from->records[i].failures[d])
                records[into->count].groups[d] = places[from->records[i].groups[d]];
    }
    if (!into->skipped != !from->skipped) {
        Error why;
        error_set(&why, "%s ran in only some shards: %s", into->subject.name,
                  into->skipped ? into->skipped : from->skipped);
        run->missing = pool_text(&run->pool, why.text);
    }
    if (into->skipped && !from->skipped) {
        into->subject = from->subject;
        into->plan_hash = from->plan_hash;
        into->skipped = NULL;
    }
    into->cut_short = into->cut_short ? into->cut_short : from->cut_short;
    into->seconds += from->seconds;
    return true;
}

static bool join(Run *run, Run *from) {
    bool joined = true;
    for (int i = 0; i < run->subject_count; i++)
        joined = joined && join_subject(run, &run->subjects[i], &from->subjects[i]);
    run->interrupted |= from->interrupted;
    run->seconds = MAX(run->seconds, from->seconds);
    machine_note(&run->machine, &from->machine);
    pool_adopt(&run->pool, &from->pool);
    return joined;
}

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
    if (added && difference(run, &from))
        added =
            FAIL(error,
                 "%s and %s are of different runs: they differ in %s; merge the shards of one run",
                 first, path, difference(run, &from));
    if (added && paths[from.shard.index])
        added =
            FAIL(error, "%s and %s are the same shard; keep one", paths[from.shard.index], path);
    if (added)
        paths[from.shard.index] = path;
    added = added && (join(run, &from) || FAIL(error, "out of memory"));
    run_free(&from);
    return added;
}

static void note_missing(Run *run, const char **paths) {
    Text numbers = {""};
    int missing = 0;
    for (int shard = 1; shard <= run->shard.count; shard++)
        if (!paths[shard] && missing++ < 12)
            APPEND(numbers.text, "%s%d", missing > 1 ? ", " : "", shard);
    Error why;
    error_set(&why, "shard%s %s%s of %d %s missing", missing > 1 ? "s" : "", numbers.text,
              missing > 12 ? " and more" : "", run->shard.count, missing > 1 ? "are" : "is");
    run->missing = missing ? pool_text(&run->pool, why.text) : run->missing;
    run->shard = (Shard){0};
}

static bool merge(const Options *o, Run *run, Error *error) {
    if (!o->operand_count)
        return FAIL(error, "merge takes JSON reports, as in `normcheck merge shard*.json`");
    if (!read_report(o->operands[0], run, error))
        return false;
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
    }
    session_close(&session);
    return code;
}
