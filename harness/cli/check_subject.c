
#include "cli/check_subject.h"

#include <stdlib.h>

#include "base/hash.h"
#include "cli/locate_race.h"
#include "cli/replay_command.h"
#include "device/gpu_survey.h"
#include "explain/explain.h"
#include "explain/find_remedy.h"
#include "supervisor/run_sequence.h"

typedef struct {
    Session *session;
    const SubjectEntry *entry;
    SubjectRun *subject;
    WorkerPool *workers;
    Settings settings;
    int64_t first;    /* the record of the first case that was sent */
    int64_t *indices; /* from there, where some were held back */
    int64_t done, failed;
} Checking;

static bool collect(void *context, int64_t index, const CaseResult *result) {
    Checking *c = context;
    Session *s = c->session;
    index = c->first + (c->indices ? c->indices[index] : index);
    Record *record = &c->subject->records[index];
    record_keep(&s->run, record, result);
    if (*result->trouble && !c->subject->cut_short)
        c->subject->cut_short = pool_text(&s->run.pool, result->trouble);
    baseline_mark(s->baseline, c->subject, index);
    c->failed += record->verdict == FAILED;
    progress_draw(&s->bar, c->subject->subject.name, ++c->done, c->subject->count, c->failed);
    return record->baseline == KNOWN;
}

/* Cases that the user listed may lie outside what the subject declares. Those are skipped. */
static Plan admit(Checking *c, Plan sent, Pool *pool) {
    Error why;
    int64_t admitted = 0;
    while (admitted < sent.count &&
           subject_admits(&c->subject->subject, &sent.cases[admitted], &why))
        admitted++;
    c->indices = admitted < sent.count ? pool_take(pool, sent.count, sizeof *c->indices) : NULL;
    Plan kept = {.cases = c->indices ? pool_take(pool, sent.count, sizeof(Case)) : NULL};
    for (int64_t i = 0; kept.cases && i < sent.count; i++)
        if (subject_admits(&c->subject->subject, &sent.cases[i], &why)) {
            c->indices[kept.count] = i;
            kept.cases[kept.count++] = sent.cases[i];
        } else {
            c->subject->records[c->first + i] =
                (Record){SKIPPED, .skipped[FORWARD] = pool_text(pool, why.text)};
        }
    return admitted < sent.count ? kept : sent;
}

/* Takes over the plan's cases. */
static bool append(SubjectRun *subject, Plan *plan) {
    size_t total = (size_t)(subject->count + plan->count) + 1;
    Record *records = realloc(subject->records, total * sizeof *records);
    subject->records = records ? records : subject->records;
    bool first = !subject->cases;
    Case *cases =
        records ? realloc(first ? plan->cases : subject->cases, total * sizeof *cases) : NULL;
    if (!cases)
        return false;
    if (first)
        plan->cases = NULL;
    else if (plan->count)
        memcpy(cases + subject->count, plan->cases, (size_t)plan->count * sizeof *cases);
    memset(records + subject->count, 0, (size_t)plan->count * sizeof *records);
    subject->cases = cases;
    subject->count += plan->count;
    return true;
}

/* Adds a plan to the subject's cases. Each further draw has the next seed. */
static bool draw(Checking *c, const Request *request, uint64_t number, Error *why) {
    Run *run = &c->session->run;
    SubjectRun *subject = c->subject;
    Plan plan;
    bool planned =
        plan_make(&subject->subject, request, run->seed + number, run->edition, &plan, why) &&
        plan.count;
    for (int64_t i = 0; number && i < plan.count; i++)
        plan.cases[i].seed =
            hash_mix(plan.cases[i].seed, number) % 1000000000000; /* listed ones too */
    if (number == 0) {
        subject->plan_hash = plan_hash(&plan);
        subject->is_sweep = !request->next && plan.shapes_asked > request->sweep_count;
        subject->shapes_asked = plan.shapes_asked;
        subject->too_dear = plan.too_dear;
        subject->shapes_left_out = c->session->options->time > 0 ? 0 : plan.shapes_left_out;
    }
    if (run->shard.count)
        plan_keep_shard(&plan, run->shard.index, run->shard.count);
    c->first = subject->count;
    planned = planned && (append(subject, &plan) || FAIL(why, "out of memory; try fewer --cases"));
    plan_free(&plan);
    return planned;
}

static Ending run_drawn(Checking *c, Error *why) {
    Run *run = &c->session->run;
    SubjectRun *subject = c->subject;
    Plan sent =
        admit(c, (Plan){.cases = subject->cases + c->first, .count = subject->count - c->first},
              &run->pool);
    Ending ending = workers_run(c->workers, sent.cases, sent.count, &c->settings, collect, c, why);
    int64_t kept = c->first;
    for (int64_t i = c->first; ending == OUT_OF_TIME && i < subject->count; i++)
        if (subject->records[i].verdict != NOT_REACHED) { /* the others were never promised */
            subject->cases[kept] = subject->cases[i];
            subject->records[kept++] = subject->records[i];
        }
    subject->count = ending == OUT_OF_TIME ? kept : subject->count;
    return ending;
}

static void explain(const Checking *c, const Request *request) {
    const Options *o = c->session->options;
    Run *run = &c->session->run;
    SubjectRun *subject = c->subject;
    bool may_try = !o->limits.in_process && !o->no_shrink && !*o->limits.interrupted;
    if (explain_failures(subject, may_try ? c->workers : NULL, &run->settings, &run->pool))
        for (int g = 0; g < subject->group_count; g++)
            subject->groups[g].replay =
                replay_command(o, c->entry, &subject->groups[g], &run->pool);
    if (may_try)
        locate_races(&c->session->subjects, c->entry, subject, &run->settings, &run->pool);
    Tally tally = subject_tally(subject);
    /* A remedy is tried on the whole suite, which these runs have no time for. */
    bool is_whole =
        o->command == FOR_RUN && o->shard.count <= 1 && o->time == 0 && !o->limits.fail_fast;
    if (may_try && is_whole && tally.of[FAILED] > tally.known)
        subject->remedy = find_remedy(subject, c->workers, &run->settings, request, run->seed);
}

/* With --time, what is left of it is shared among the subjects still to come. */
static double deadline_for(const Session *s, int index) {
    int waiting = 0;
    for (int i = index; i < s->subjects.count; i++)
        waiting +=
            !s->subjects.entries[i].missing &&
            (i == index || !subject_needs_gpu(&s->subjects.entries[i].target.subject) || has_gpu());
    double now = seconds_now();
    return s->options->time > 0 ? now + (s->started + s->options->time - now) / waiting : 0;
}

static void run_all(Checking *c, const Request *request, double deadline) {
    Run *run = &c->session->run;
    SubjectRun *subject = c->subject;
    Error why;
    sequence_begin(c->workers, &subject->given, &c->settings);
    workers_request_details(c->workers, c->session->details_request);
    workers_set_deadline(c->workers, deadline);
    Ending ending = run_drawn(c, &why);
    for (uint64_t number = 1; ending == RAN_ALL && seconds_now() < deadline &&
                              !*c->session->options->limits.interrupted &&
                              subject->count < MOST_CASES && draw(c, request, number, &why);
         number++)
        ending = run_drawn(c, &why);
    workers_set_deadline(c->workers, 0);
    workers_request_details(c->workers, NULL);
    progress_clear(&c->session->bar);
    if (ending == UNAVAILABLE) {
        subject->skipped = pool_text(&run->pool, why.text);
        subject->in_trouble = workers_in_trouble(c->workers);
        subject->count = 0;
    } else if (ending == CUT_SHORT) {
        subject->cut_short = pool_text(&run->pool, why.text);
    }
    machine_note(&run->machine, workers_machine(c->workers));
    if (workers_machine(c->workers)->lacks_guards)
        APPEND(subject->subject.caveat,
               "%sstray reads that change no output, as this GPU cannot have guard pages",
               *subject->subject.caveat ? "; " : "");
    subject->uses_cudnn = *workers_machine(c->workers)->cudnn;
}

static bool admits_sequence(const Subject *subject, const Sequence *sequence, Error *why) {
    for (int64_t i = 0; i < sequence->count; i++)
        if (!subject_admits(subject, &sequence->before[i], why))
            return FAIL(why, "--after: %s", why->text);
    return !sequence->between || subject_admits(subject, sequence->between, why) ||
           FAIL(why, "--between: %s", why->text);
}

void check_subject(Session *s, int index, const Request *request) {
    const SubjectEntry *entry = &s->subjects.entries[index];
    Run *run = &s->run;
    Tally so_far = run_tally(run);
    SubjectRun *subject = &run->subjects[run->subject_count++];
    *subject = (SubjectRun){.subject = entry->target.subject,
                            .argument = entry->argument,
                            .named = entry->named,
                            .is_python = is_python_subject(entry->argument),
                            .edition = run->edition,
                            .given = s->options->sequence,
                            .skipped = entry->missing};
    if (s->options->limits.fail_fast && so_far.of[FAILED] > so_far.known && !subject->skipped)
        subject->skipped = "another subject failed first (--fail-fast)";
    Error why = {"out of memory"};
    if (!subject->skipped && !admits_sequence(&subject->subject, &subject->given, &why))
        subject->skipped = pool_text(&run->pool, why.text);
    if (subject->skipped)
        return;
    double started = seconds_now();
    Checking c = {s, entry, subject, workers_open(&entry->target, &s->options->limits),
                  .settings = run->settings};
    if (c.workers && draw(&c, request, 0, &why)) {
        run_all(&c, request, deadline_for(s, index));
        explain(&c, request);
    } else {
        subject->skipped = pool_text(&run->pool, why.text);
        subject->in_trouble = !c.workers;
    }
    workers_close(c.workers);
    subject->seconds = seconds_now() - started;
}
