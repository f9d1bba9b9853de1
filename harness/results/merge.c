#include "results/merge.h"

#include <stdlib.h>

const char *runs_differ_in(const Run *a, const Run *b) {
    if (strcmp(a->version, b->version) != 0)
        return "normcheck's version";
    if (a->edition != b->edition)
        return "the edition";
    if (a->shard.count != b->shard.count)
        return "the number of shards";
    if (a->seed != b->seed)
        return "the seed";
    if (a->settings_hash != b->settings_hash)
        return "the tolerances";
    if (a->subject_count != b->subject_count)
        return "the subjects";
    for (int i = 0; i < a->subject_count; i++) {
        const SubjectRun *one = &a->subjects[i];
        const SubjectRun *other = &b->subjects[i];
        bool both_ran = !one->skipped && !other->skipped;
        if (strcmp(one->subject.name, other->subject.name) != 0 ||
            (both_ran && one->subject.conventions != other->subject.conventions))
            return "the subjects";
        if (both_ran && one->subject.emulated_architecture != other->subject.emulated_architecture)
            return "what was emulated";
        if (both_ran && one->plan_hash != other->plan_hash)
            return "the cases planned";
    }
    return NULL;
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
    g->emulated = g->emulated ? g->emulated : group.emulated;
    g->count += group.count;
    g->explained += group.explained;
    g->weighed += group.weighed;
    if (case_elements(&group.smallest) < case_elements(&g->smallest)) {
        g->smallest = group.smallest;
        g->replay = group.replay;
        g->replay_repeats = group.replay_repeats;
        g->sequence_text = group.sequence_text;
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
    if (!into->skipped != !from->skipped)
        run->missing =
            pool_text(&run->pool, long_text("%s ran in only some shards: %s", into->subject.name,
                                            into->skipped ? into->skipped : from->skipped)
                                      .text);
    if (into->skipped && !from->skipped) {
        into->subject = from->subject;
        into->plan_hash = from->plan_hash;
        into->too_dear = from->too_dear;
        into->skipped = NULL;
    }
    into->cut_short = into->cut_short ? into->cut_short : from->cut_short;
    into->uses_cudnn |= from->uses_cudnn;
    into->in_trouble |= from->in_trouble;
    into->seconds += from->seconds;
    return true;
}

bool run_join(Run *run, Run *from) {
    bool joined = true;
    for (int i = 0; i < run->subject_count; i++)
        joined = joined && join_subject(run, &run->subjects[i], &from->subjects[i]);
    run->interrupted |= from->interrupted;
    run->seconds = MAX(run->seconds, from->seconds);
    machine_note(&run->machine, &from->machine);
    pool_adopt(&run->pool, &from->pool);
    return joined;
}
