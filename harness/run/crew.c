#include "run/crew.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "run/postmortem.h"
#include "run/resources.h"
#include "run/worker.h"

/* Processes share a GPU by taking turns, and a change of turn costs more than a small case does.
 * So small cases get one worker, and more join in as the reference's share of the work grows. */
enum { ELEMENTS_PER_GPU_JOB = 8192, MOST_GPU_JOBS = 6, MOST_DEFAULT_JOBS = 32 };

/* A case this large keeps many threads busy, so workers need only cover each other's transfers. */
enum { THREADED_ELEMENTS = 1 << 24, MOST_THREADED_GPU_JOBS = 4 };

/* On the host, a trip to a worker is a large part of a case this small, so several go at once. */
enum { MOST_BATCHED_ELEMENTS = 1024 };

typedef struct {
    Process process;
    bool working;
    int64_t first, next; /* it was last sent the cases first..next-1 */
    int64_t current;     /* the first of them with no result yet */
    int64_t end;         /* it has claimed those up to here */
    Footprint footprint;
} Hand;

struct Crew {
    Target target;
    Limits limits;
    Machine machine;
    double memory, deadline;
    int threads;
    bool takes_turns; /* on a GPU, and nobody has said how many workers to use */
    Inquiry *inquiry;
    Worker *inline_worker;
    Hand hands[];
};

typedef struct {
    Crew *crew;
    const Case *cases;
    int64_t count, claimed;
    const Settings *settings;
    Sink *sink;
    void *context;
    int crashes;
    int64_t done;
    bool stopped;
    Ending ending;
    Error *why;
} Shift;

Crew *crew_open(const Target *target, const Limits *limits) {
    const Subject *subject = &target->subject;
    bool gpu_bound = subject->device == NC_CUDA && !(subject->conventions & NC_COMPILES_PER_SHAPE);
    int jobs = limits->jobs ? limits->jobs
                            : MIN(usable_cores(), gpu_bound ? MOST_GPU_JOBS : MOST_DEFAULT_JOBS);
    Crew *crew = calloc(1, sizeof *crew + sizeof(Hand) * (size_t)jobs);
    if (!crew)
        return NULL;
    crew->target = *target;
    crew->limits = *limits;
    crew->limits.jobs = jobs;
    crew->threads = limits->jobs && !limits->all_threads ? limits->jobs : usable_cores();
    crew->memory = usable_memory();
    crew->takes_turns = gpu_bound && !limits->jobs;
    return crew;
}

void crew_close(Crew *crew) {
    if (!crew)
        return;
    double deadline = *crew->limits.interrupted ? 0 : seconds_now() + GRACE;
    for (int i = 0; i < crew->limits.jobs; i++)
        process_dismiss(&crew->hands[i].process);
    for (int i = 0; i < crew->limits.jobs; i++) {
        Process *process = &crew->hands[i].process;
        process_end(process, deadline);
        if (process->board)
            process_free(process);
    }
    if (crew->inline_worker) {
        rig_close(&crew->inline_worker->rig);
        free(crew->inline_worker->board);
    }
    free(crew->inline_worker);
    free(crew);
}

const Machine *crew_machine(const Crew *crew) {
    return &crew->machine;
}

/* The first reason stands. Work in progress is dropped. */
static void stop(Shift *shift, Ending ending, const char *why) {
    if (shift->stopped)
        return;
    shift->stopped = true;
    shift->ending = ending;
    error_set(shift->why, "%s", why);
}

static bool is_late(const Shift *shift) {
    return shift->crew->deadline > 0 && shift->done > 0 && seconds_now() > shift->crew->deadline;
}

/* Twice as many threads as cores fill each other's waits; more than that crowd the caches. */
static int threads_each(const Crew *crew) {
    int working = 0;
    for (int i = 0; i < crew->limits.jobs; i++)
        working += crew->hands[i].working;
    return 2 * crew->threads / MAX(working, 2);
}

static void post_orders(const Shift *shift, Board *board, int64_t first, int count) {
    for (int i = 0; i < count; i++) {
        Order *order = &board->orders[i];
        order->c = shift->cases[first + i];
        order->settings = settings_for(shift->settings, &shift->cases[first + i]);
        order->settings.threads = threads_each(shift->crew);
        order->settings.closeup = shift->crew->inquiry != NULL;
    }
    board->order_count = count;
    board->earlier_count = 0;
    board->result = (Result){0};
    board->direction = FORWARD;
    if (shift->crew->inquiry)
        board->inquiry = *shift->crew->inquiry;
}

static void deliver(Shift *shift, int64_t index, Result result, bool crashed) {
    const Limits *limits = &shift->crew->limits;
    result_repair(&result);
    shift->done++;
    if (shift->sink(shift->context, index, &result))
        return;
    Error why;
    if (crashed && ++shift->crashes == limits->max_crashes) {
        error_set(&why, "stopped after %d crashes (--max-crashes)", shift->crashes);
        stop(shift, CUT_SHORT, why.text);
    }
    if (limits->fail_fast && result_verdict(&result) == FAILED)
        stop(shift, CUT_SHORT, "stopped at the first failure (--fail-fast)");
}

static void take_result(Shift *shift, Board *board, int64_t index, bool crashed) {
    Crew *crew = shift->crew;
    machine_note(&crew->machine, &board->machine);
    if (board->unavailable && !crashed) {
        board->error.text[sizeof board->error.text - 1] = '\0';
        stop(shift, shift->done ? CUT_SHORT : UNAVAILABLE, board->error.text);
        return;
    }
    if (crew->inquiry) {
        *crew->inquiry = board->inquiry;
        crew->inquiry->error.text[sizeof(Error) - 1] = '\0';
        for (Direction d = 0; d < DIRECTION_COUNT; d++)
            closeup_repair(&crew->inquiry->closeups[d]);
    }
    deliver(shift, index, board->result, crashed || board->broken);
}

/* Takes the results that a worker has put aside, whatever has become of it since. */
static void take_earlier_results(Shift *shift, Hand *hand) {
    const Board *board = hand->process.board;
    int count = board->earlier_count;
    for (; hand->current < MIN(hand->first + count, hand->next - 1) && !shift->stopped;
         hand->current++)
        deliver(shift, hand->current, board->earlier[hand->current - hand->first], false);
}

static double call_limit(const Crew *crew, const Case *c) {
    bool compiles = crew->target.subject.conventions & NC_COMPILES_PER_SHAPE;
    return crew->limits.timeout > 0
               ? crew->limits.timeout
               : DEFAULT_TIMEOUT * (compiles ? SLOW_FACTOR : 1) + (double)case_elements(c) / 2e6;
}

/* Only a worker that the subject has wrecked takes this long over normcheck's own part. */
static double own_limit(const Shift *shift, const Case *c) {
    double differences = shift->settings->fd_full ? (double)case_view(c).group_size : 1;
    return 60 + call_limit(shift->crew, c) + differences * (double)case_elements(c) / 2e5;
}

static void lose(Shift *shift, Hand *hand, double waited) {
    Process *process = &hand->process;
    Board *board = process->board;
    int status = process_end(process, waited > 0 ? 0 : seconds_now() + GRACE);
    bool in_subject = board->stage == STAGE_CALLING || board->stage == STAGE_SETUP;
    if (waited == 0 && !in_subject && board->stage != STAGE_DIAGNOSING && WIFSIGNALED(status) &&
        WTERMSIG(status) == SIGKILL) {
        stop(shift, CUT_SHORT, "a worker was killed, perhaps for lack of memory; try fewer --jobs");
        return;
    }
    if (board->stage != STAGE_DIAGNOSING) {
        Failure failure = postmortem(process, status, waited);
        result_repair(&board->result);
        side_fail(&board->result.sides[board->direction == BACKWARD], &failure);
    }
    take_result(shift, board, hand->current, true);
}

static void tend(Shift *shift, Hand *hand) {
    Process *process = &hand->process;
    const Case *c = &shift->cases[hand->current];
    double limits[] = {call_limit(shift->crew, c), own_limit(shift, c)};
    Progress progress = process_check(process, limits[0], limits[1]);
    take_earlier_results(shift, hand);
    if (is_late(shift))
        process->board->order_count = 0;
    if (progress == STILL_WORKING || shift->stopped)
        return;
    Stage stage = process->board->stage;
    hand->working = false;
    hand->next = hand->current + 1; /* it may have left some undone */
    if (progress == ANSWERED)
        take_result(shift, process->board, hand->current, false);
    else
        lose(shift, hand,
             progress == DIED ? 0 : limits[stage != STAGE_CALLING && stage != STAGE_SETUP]);
    if (progress != ANSWERED || process->board->retire || process->board->unavailable)
        process_free(process);
}

/* How many of the cases first..end-1 can go to a worker in one trip. */
static int batch_size(const Shift *shift, int64_t first, int64_t end) {
    const Subject *subject = &shift->crew->target.subject;
    bool allowed = subject->device != NC_CUDA && !(subject->conventions & NC_COMPILES_PER_SHAPE) &&
                   !shift->crew->inquiry && !shift->settings->timed;
    int count = 0;
    while (allowed && count < MIN(end - first, MOST_ORDERS) &&
           case_elements(&shift->cases[first + count]) <= MOST_BATCHED_ELEMENTS)
        count++;
    return MAX(count, 1);
}

/* Batches shrink toward the end, so that the workers finish together. Where a new shape is slow,
 * one worker takes all the cases that can share its compiled code. */
static void claim(Shift *shift, Hand *hand) {
    bool compiles = shift->crew->target.subject.conventions & NC_COMPILES_PER_SHAPE;
    int64_t share = (shift->count - shift->claimed) / 2 / shift->crew->limits.jobs;
    hand->next = shift->claimed;
    shift->claimed += batch_size(shift, hand->next, hand->next + share);
    while (compiles && shift->claimed < shift->count &&
           case_call_hash(&shift->cases[hand->next]) ==
               case_call_hash(&shift->cases[shift->claimed]))
        shift->claimed++;
    hand->end = shift->claimed;
}

/* Large cases wait until there is memory for them, or until they are alone. */
static bool fits_now(const Crew *crew, const Case *c, Footprint need) {
    int working = 0;
    for (int i = 0; i < crew->limits.jobs; i++)
        if (crew->hands[i].working) {
            working++;
            need.host += crew->hands[i].footprint.host;
            need.device += crew->hands[i].footprint.device;
        }
    int64_t elements = case_elements(c);
    int64_t most_workers =
        elements < THREADED_ELEMENTS ? 1 + elements / ELEMENTS_PER_GPU_JOB : MOST_THREADED_GPU_JOBS;
    if (crew->takes_turns && working >= most_workers)
        return false;
    return !working || (need.host < crew->memory / 2 && need.device < 6e9);
}

static void assign(Shift *shift, Hand *hand) {
    Crew *crew = shift->crew;
    int64_t index = hand->next < hand->end ? hand->next : shift->claimed;
    if (index == shift->count || is_late(shift))
        return;
    hand->footprint = case_footprint(&shift->cases[index], &crew->target.subject);
    if (!fits_now(crew, &shift->cases[index], hand->footprint))
        return;
    if (hand->next == hand->end)
        claim(shift, hand);
    Error error;
    if (!hand->process.pid &&
        !process_start(&hand->process, &crew->target, crew->limits.python, &error)) {
        stop(shift, CUT_SHORT, error.text);
        return;
    }
    int count = batch_size(shift, hand->next, hand->end);
    hand->first = hand->current = hand->next;
    hand->next += count;
    hand->working = true;
    post_orders(shift, hand->process.board, hand->first, count);
    if (hand->process.board->stage != STAGE_LOADING)
        hand->process.board->stage = STAGE_CHECKING;
    process_ask(&hand->process);
}

static void run_on_workers(Shift *shift) {
    Crew *crew = shift->crew;
    Hand *hands = crew->hands;
    for (int i = 0; i < crew->limits.jobs; i++)
        hands[i].next = hands[i].end = 0;
    while (!shift->stopped && shift->done < shift->count && !*crew->limits.interrupted) {
        Process *working[MOST_PROCESSES];
        int count = 0;
        for (int i = 0; i < crew->limits.jobs && !shift->stopped; i++)
            if (!hands[i].working && hands[i].process.pid) /* before any new one is started */
                assign(shift, &hands[i]);
        for (int i = 0; i < crew->limits.jobs && !shift->stopped; i++) {
            if (!hands[i].working)
                assign(shift, &hands[i]);
            if (hands[i].working)
                working[count++] = &hands[i].process;
        }
        if (!count && is_late(shift))
            stop(shift, OUT_OF_TIME, "");
        process_wait(working, count);
        for (int i = 0; i < crew->limits.jobs && !shift->stopped; i++)
            if (hands[i].working)
                tend(shift, &hands[i]);
    }
    for (int i = 0; i < crew->limits.jobs; i++)
        if (hands[i].working) {
            process_free(&hands[i].process);
            hands[i].working = false;
        }
}

static Worker *worker_in_process(const char *library, int index) {
    Worker *worker = calloc(1, sizeof *worker);
    Board *board = calloc(1, sizeof *board);
    if (!worker || !board) {
        free(worker);
        free(board);
        return NULL;
    }
    worker->board = board;
    worker->source.path = library;
    worker->index = index;
    return worker;
}

static void run_in_process(Shift *shift) {
    Crew *crew = shift->crew;
    if (!crew->inline_worker)
        crew->inline_worker = worker_in_process(crew->target.library, crew->target.index);
    if (!crew->inline_worker) {
        stop(shift, CUT_SHORT, "out of memory");
        return;
    }
    Board *board = crew->inline_worker->board;
    for (int64_t i = 0; i < shift->count && !shift->stopped && !*crew->limits.interrupted; i++) {
        if (board->broken) {
            stop(shift, CUT_SHORT, "the subject cannot go on in this process (--in-process)");
            return;
        }
        if (is_late(shift)) {
            stop(shift, OUT_OF_TIME, "");
            return;
        }
        board->retire = false;
        post_orders(shift, board, i, 1);
        worker_serve(crew->inline_worker);
        take_result(shift, board, i, false);
    }
}

Ending crew_run(Crew *crew, const Case *cases, int64_t count, const Settings *settings, Sink *sink,
                void *context, Error *why) {
    Shift shift = {crew,      cases, count, .settings = settings, .sink = sink, .context = context,
                   .why = why};
    if (crew->limits.in_process)
        run_in_process(&shift);
    else
        run_on_workers(&shift);
    if (shift.done == count)
        return RAN_ALL;
    stop(&shift, CUT_SHORT, "interrupted");
    return shift.ending;
}

void crew_set_deadline(Crew *crew, double deadline) {
    crew->deadline = deadline;
}

void crew_inquire(Crew *crew, Inquiry *inquiry) {
    crew->inquiry = inquiry;
}

static bool keep_result(void *context, int64_t index, const Result *result) {
    (void)index;
    *(Result *)context = *result;
    return false;
}

bool crew_try(Crew *crew, const Case *c, const Settings *settings, Result *result,
              Inquiry *inquiry) {
    Error why;
    crew->inquiry = inquiry;
    Ending ending = crew_run(crew, c, 1, settings, keep_result, result, &why);
    crew->inquiry = NULL;
    return ending == RAN_ALL;
}
