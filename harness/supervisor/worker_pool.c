#include "supervisor/worker_pool.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "supervisor/crash_report.h"
#include "supervisor/scheduling.h"
#include "worker/main_loop.h"

typedef struct {
    Process process;
    bool working;
    bool is_alone; /* no other worker has been there since it was sent its cases */
    int process_number;
    int64_t first, next; /* it was last sent the cases first..next-1 */
    int64_t current;     /* the first of them with no result yet */
    int64_t end;         /* it has claimed those up to here */
    Footprint footprint;
} WorkerSlot;

struct WorkerPool {
    Target target;
    Limits limits;
    Machine machine;
    double memory, deadline;
    int threads, processes_started;
    bool in_trouble;
    bool takes_turns; /* on a GPU, and nobody has said how many workers to use */
    bool is_crowded; /* the GPU has had no room for a worker beside others, so one runs at a time */
    DetailsRequest *details_request;
    Worker *inline_worker;
    WorkerSlot slots[];
};

typedef struct {
    WorkerPool *workers;
    const Case *cases;
    int64_t count, claimed;
    const Settings *settings;
    ResultHandler *on_result;
    void *context;
    int crashes;
    int64_t done;
    bool stopped;
    Ending ending;
    Error *why;
} Batch;

WorkerPool *workers_open(const Target *target, const Limits *limits) {
    const Subject *subject = &target->subject;
    int jobs = limits->jobs ? limits->jobs : default_jobs(subject);
    WorkerPool *workers = calloc(1, sizeof *workers + sizeof(WorkerSlot) * (size_t)jobs);
    if (!workers)
        return NULL;
    workers->target = *target;
    workers->limits = *limits;
    workers->limits.jobs = jobs;
    workers->threads = limits->jobs && !limits->all_threads ? limits->jobs : usable_cores();
    workers->memory = usable_memory();
    workers->takes_turns = shares_gpu(subject) && !limits->jobs;
    return workers;
}

void workers_close(WorkerPool *workers) {
    if (!workers)
        return;
    double deadline = *workers->limits.interrupted ? 0 : seconds_now() + GRACE;
    for (int i = 0; i < workers->limits.jobs; i++)
        process_dismiss(&workers->slots[i].process);
    for (int i = 0; i < workers->limits.jobs; i++) {
        Process *process = &workers->slots[i].process;
        process_end(process, deadline);
        if (process->shared)
            process_free(process);
    }
    if (workers->inline_worker) {
        caller_close(&workers->inline_worker->caller);
        free(workers->inline_worker->shared);
    }
    free(workers->inline_worker);
    free(workers);
}

WorkerPool *workers_open_one_more(const WorkerPool *like) {
    Limits limits = like->limits;
    limits.jobs = 1;
    limits.all_threads = true;
    limits.fail_fast = false;
    return workers_open(&like->target, &limits);
}

bool workers_in_trouble(const WorkerPool *workers) {
    return workers->in_trouble;
}

const Machine *workers_machine(const WorkerPool *workers) {
    return &workers->machine;
}

/* The first reason stands. Work in progress is dropped. */
static void stop(Batch *batch, Ending ending, const char *why) {
    if (batch->stopped)
        return;
    batch->stopped = true;
    batch->ending = ending;
    error_set(batch->why, "%s", why);
}

static bool is_late(const Batch *batch) {
    return batch->workers->deadline > 0 && batch->done > 0 &&
           seconds_now() > batch->workers->deadline;
}

/* Twice as many threads as cores fill each other's waits; more than that crowd the caches. */
static int threads_each(const WorkerPool *workers) {
    int working = 0;
    for (int i = 0; i < workers->limits.jobs; i++)
        working += workers->slots[i].working;
    return 2 * workers->threads / MAX(working, 2);
}

static void post_jobs(const Batch *batch, SharedState *shared, int64_t first, int count) {
    for (int i = 0; i < count; i++) {
        Job *job = &shared->jobs[i];
        job->c = batch->cases[first + i];
        job->settings = settings_for(batch->settings, &batch->cases[first + i]);
        job->settings.threads = threads_each(batch->workers);
        job->settings.details = batch->workers->details_request != NULL;
    }
    shared->job_count = count;
    shared->earlier_count = 0;
    shared->result = (CaseResult){0};
    shared->direction = FORWARD;
    if (batch->workers->details_request)
        shared->details_request = *batch->workers->details_request;
}

static void deliver(Batch *batch, int64_t index, CaseResult result, bool crashed) {
    const Limits *limits = &batch->workers->limits;
    result_repair(&result);
    result_excuse_trouble(&result);
    crashed = crashed && result_verdict(&result) == FAILED;
    batch->done++;
    if (batch->on_result(batch->context, index, &result))
        return;
    Error why;
    if (crashed && ++batch->crashes == limits->max_crashes) {
        error_set(&why, "stopped after %d crashes (--max-crashes)", batch->crashes);
        stop(batch, CUT_SHORT, why.text);
    }
    if (limits->fail_fast && result_verdict(&result) == FAILED)
        stop(batch, CUT_SHORT, "stopped at the first failure (--fail-fast)");
}

static void take_result(Batch *batch, SharedState *shared, int64_t index, bool crashed) {
    WorkerPool *workers = batch->workers;
    machine_note(&workers->machine, &shared->machine);
    if (shared->unavailable && !crashed) {
        shared->error.text[sizeof shared->error.text - 1] = '\0';
        workers->in_trouble = shared->in_trouble;
        stop(batch, batch->done ? CUT_SHORT : UNAVAILABLE, shared->error.text);
        return;
    }
    if (workers->details_request) {
        *workers->details_request = shared->details_request;
        workers->details_request->error.text[sizeof(Error) - 1] = '\0';
        for (Direction d = 0; d < DIRECTION_COUNT; d++)
            details_repair(&workers->details_request->details[d]);
    }
    deliver(batch, index, shared->result, crashed || shared->broken);
}

/* Takes the results that a worker has put aside, whatever has become of it since. */
static void take_earlier_results(Batch *batch, WorkerSlot *slot) {
    const SharedState *shared = slot->process.shared;
    int count = shared->earlier_count;
    for (; slot->current < MIN(slot->first + count, slot->next - 1) && !batch->stopped;
         slot->current++) {
        CaseResult result = shared->earlier[slot->current - slot->first];
        result.process = slot->process_number;
        deliver(batch, slot->current, result, false);
    }
}

static void handle_lost_worker(Batch *batch, WorkerSlot *slot, double waited) {
    Process *process = &slot->process;
    SharedState *shared = process->shared;
    int status = process_end(process, waited > 0 ? 0 : seconds_now() + GRACE);
    bool in_subject = phase_is_in_subject(shared->phase);
    if (waited == 0 && !in_subject && shared->phase != PHASE_DIAGNOSING && WIFSIGNALED(status) &&
        WTERMSIG(status) == SIGKILL) {
        stop(batch, CUT_SHORT, "a worker was killed, perhaps for lack of memory; try fewer --jobs");
        return;
    }
    /* Many libraries assert that eps is positive, which is no fault. */
    if (in_subject && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT &&
        batch->cases[slot->current].eps == 0) {
        PassResult *pass = &shared->result.passes[shared->direction == BACKWARD];
        SET_TEXT(pass->skipped, "it refuses eps 0, by an assertion");
        pass->declined = true;
    } else if (shared->phase != PHASE_DIAGNOSING) {
        Failure failure = crash_report(process, status, waited);
        result_repair(&shared->result);
        pass_fail(&shared->result.passes[shared->direction == BACKWARD], &failure);
    }
    take_result(batch, shared, slot->current, true);
}

/* Other workers may have had the memory that it lacked, or a GPU that takes one process. */
static bool deserves_retry(const WorkerPool *workers, const WorkerSlot *slot) {
    const SharedState *shared = slot->process.shared;
    return subject_needs_gpu(&workers->target.subject) && !slot->is_alone &&
           (shared->in_trouble || *shared->result.trouble);
}

static void poll_worker(Batch *batch, WorkerSlot *slot) {
    Process *process = &slot->process;
    const Case *c = &batch->cases[slot->current];
    const Subject *subject = &batch->workers->target.subject;
    double for_call = call_seconds(subject, batch->workers->limits.timeout, c);
    double for_own = for_call + checking_seconds(batch->settings, c);
    Progress progress = process_check(process, for_call, for_own);
    take_earlier_results(batch, slot);
    if (is_late(batch))
        process->shared->job_count = 0;
    if (progress == STILL_WORKING || batch->stopped)
        return;
    double waited = phase_is_in_subject(process->shared->phase) ? for_call : for_own;
    process->shared->result.process = slot->process_number;
    slot->working = false;
    if (deserves_retry(batch->workers, slot)) {
        batch->workers->is_crowded = true;
        slot->next = slot->current;
        process_free(process);
        return;
    }
    slot->next = slot->current + 1; /* it may have left some undone */
    if (progress == ANSWERED)
        take_result(batch, process->shared, slot->current, false);
    else
        handle_lost_worker(batch, slot, progress == DIED ? 0 : waited);
    if (progress != ANSWERED || process->shared->retire || process->shared->unavailable)
        process_free(process);
}

/* How many of the cases first..end-1 can go to a worker in one trip. */
static int jobs_per_trip(const Batch *batch, int64_t first, int64_t end) {
    if (batch->workers->details_request || batch->settings->timed)
        return 1;
    return cases_per_trip(&batch->workers->target.subject, batch->cases + first, end - first);
}

/* Batches shrink toward the end, so that the workers finish together. Where a new shape is slow,
 * one worker takes all the cases that can share its compiled code. */
static void claim(Batch *batch, WorkerSlot *slot) {
    bool compiles = batch->workers->target.subject.conventions & NC_COMPILES_PER_SHAPE;
    int64_t share = (batch->count - batch->claimed) / 2 / batch->workers->limits.jobs;
    slot->next = batch->claimed;
    batch->claimed += jobs_per_trip(batch, slot->next, slot->next + share);
    while (compiles && batch->claimed < batch->count &&
           case_call_hash(&batch->cases[slot->next]) ==
               case_call_hash(&batch->cases[batch->claimed]))
        batch->claimed++;
    slot->end = batch->claimed;
}

/* Large cases wait until there is memory for them, or until they are alone. */
static bool fits_now(const Batch *batch, const Case *c, Footprint need) {
    const WorkerPool *workers = batch->workers;
    int working = 0;
    for (int i = 0; i < workers->limits.jobs; i++)
        if (workers->slots[i].working) {
            working++;
            need.host += workers->slots[i].footprint.host;
            need.device += workers->slots[i].footprint.device;
        }
    if (workers->takes_turns &&
        working >= most_workers_on_gpu(&workers->target.subject, batch->settings, c))
        return false;
    return !working || (!workers->is_crowded &&
                        fit_together(need, working + 1, workers->memory, &workers->machine));
}

static void note_company(WorkerPool *workers, WorkerSlot *slot) {
    slot->is_alone = true;
    for (WorkerSlot *other = workers->slots; other < workers->slots + workers->limits.jobs;
         other++) {
        if (other == slot || !other->process.pid)
            continue;
        if (workers->is_crowded)
            process_free(&other->process); /* it is idle, but holds its context */
        else
            slot->is_alone = other->is_alone = false;
    }
}

static void assign(Batch *batch, WorkerSlot *slot) {
    WorkerPool *workers = batch->workers;
    int64_t index = slot->next < slot->end ? slot->next : batch->claimed;
    if (index == batch->count || is_late(batch))
        return;
    slot->footprint = case_footprint(&batch->cases[index], &workers->target.subject);
    if (!fits_now(batch, &batch->cases[index], slot->footprint))
        return;
    if (slot->next == slot->end)
        claim(batch, slot);
    note_company(workers, slot);
    Error error;
    if (!slot->process.pid)
        slot->process_number = ++workers->processes_started;
    if (!slot->process.pid &&
        !process_start(&slot->process, &workers->target, &workers->limits.python, &error)) {
        stop(batch, CUT_SHORT, error.text);
        return;
    }
    int count = jobs_per_trip(batch, slot->next, slot->end);
    slot->first = slot->current = slot->next;
    slot->next += count;
    slot->working = true;
    post_jobs(batch, slot->process.shared, slot->first, count);
    if (slot->process.shared->phase != PHASE_LOADING)
        slot->process.shared->phase = PHASE_CHECKING;
    process_ask(&slot->process);
}

static void run_on_workers(Batch *batch) {
    WorkerPool *workers = batch->workers;
    WorkerSlot *slots = workers->slots;
    for (int i = 0; i < workers->limits.jobs; i++)
        slots[i].next = slots[i].end = 0;
    while (!batch->stopped && batch->done < batch->count && !*workers->limits.interrupted) {
        Process *working[MOST_PROCESSES];
        int count = 0;
        for (int i = 0; i < workers->limits.jobs && !batch->stopped; i++)
            if (!slots[i].working && slots[i].process.pid) /* before any new one is started */
                assign(batch, &slots[i]);
        for (int i = 0; i < workers->limits.jobs && !batch->stopped; i++) {
            if (!slots[i].working)
                assign(batch, &slots[i]);
            if (slots[i].working)
                working[count++] = &slots[i].process;
        }
        if (!count && is_late(batch))
            stop(batch, OUT_OF_TIME, "");
        process_wait(working, count);
        for (int i = 0; i < workers->limits.jobs && !batch->stopped; i++)
            if (slots[i].working)
                poll_worker(batch, &slots[i]);
    }
    for (int i = 0; i < workers->limits.jobs; i++)
        if (slots[i].working) {
            process_free(&slots[i].process);
            slots[i].working = false;
        }
}

static Worker *worker_in_process(const char *library, int index) {
    Worker *worker = calloc(1, sizeof *worker);
    SharedState *shared = calloc(1, sizeof *shared);
    if (!worker || !shared) {
        free(worker);
        free(shared);
        return NULL;
    }
    worker->shared = shared;
    worker->source.path = library;
    worker->index = index;
    return worker;
}

static void run_in_process(Batch *batch) {
    WorkerPool *workers = batch->workers;
    if (!workers->inline_worker)
        workers->inline_worker = worker_in_process(workers->target.library, workers->target.index);
    if (!workers->inline_worker) {
        stop(batch, CUT_SHORT, "out of memory");
        return;
    }
    SharedState *shared = workers->inline_worker->shared;
    for (int64_t i = 0; i < batch->count && !batch->stopped && !*workers->limits.interrupted; i++) {
        if (shared->broken) {
            stop(batch, CUT_SHORT, "the subject cannot go on in this process (--in-process)");
            return;
        }
        if (is_late(batch)) {
            stop(batch, OUT_OF_TIME, "");
            return;
        }
        shared->retire = false;
        post_jobs(batch, shared, i, 1);
        worker_serve(workers->inline_worker);
        take_result(batch, shared, i, false);
    }
}

Ending workers_run(WorkerPool *workers, const Case *cases, int64_t count, const Settings *settings,
                   ResultHandler *on_result, void *context, Error *why) {
    Batch batch = {
        workers,   cases, count, .settings = settings, .on_result = on_result, .context = context,
        .why = why};
    if (workers->limits.in_process)
        run_in_process(&batch);
    else
        run_on_workers(&batch);
    if (batch.done == count)
        return RAN_ALL;
    stop(&batch, CUT_SHORT, "interrupted");
    return batch.ending;
}

void workers_set_deadline(WorkerPool *workers, double deadline) {
    workers->deadline = deadline;
}

void workers_request_details(WorkerPool *workers, DetailsRequest *details_request) {
    workers->details_request = details_request;
}

static bool keep_result(void *context, int64_t index, const CaseResult *result) {
    (void)index;
    *(CaseResult *)context = *result;
    return false;
}

bool workers_try(WorkerPool *workers, const Case *c, const Settings *settings, CaseResult *result,
                 DetailsRequest *details_request) {
    Error why;
    workers->details_request = details_request;
    Ending ending = workers_run(workers, c, 1, settings, keep_result, result, &why);
    workers->details_request = NULL;
    return ending == RAN_ALL;
}
