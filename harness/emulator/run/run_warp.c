#include "emulator/run/run_warp.h"

#include <limits.h>

#include "base/simd.h"
#include "emulator/instructions/vectorized.h"
#include "emulator/ptx/places.h"
#include "emulator/run/access_memory.h"
#include "emulator/run/barriers.h"
#include "emulator/run/compute.h"
#include "emulator/run/copy_async.h"
#include "emulator/run/meet_in_warp.h"
#include "emulator/run/print.h"
#include "emulator/run/report.h"

/* A call that has failed already goes on only while that is cheap, for the sake of its outputs. */
enum { MOST_STEPS_IF_FAILED = 1 << 24 };

/* Lanes that poll give way after so many rounds. Once the block has polled so often with nothing
 * else going on, every warp has had many turns, and nothing more will happen. */
enum { POLLS_PER_TURN = 16, MOST_IDLE_POLLS = 1 << 14 };

/* Lanes that run together. */
typedef struct {
    LaneSet lanes;
    int next;
    int rejoins_at; /* the lowest instruction at which others stand ready */
    int polls;
} Path;

VECTORIZED static void set_aside(Warp *warp, LaneSet lanes, int next) {
    for (int i = 0; i < LANES; i++)
        warp->next[i] = lanes & LANE_BITS[i] ? next : warp->next[i];
}

VECTORIZED static Path lowest_path(const Warp *warp, LaneSet ready) {
    int next[LANES];
    Path path = {.next = INT_MAX, .rejoins_at = INT_MAX};
    for (int i = 0; i < LANES; i++) {
        next[i] = ready & LANE_BITS[i] ? warp->next[i] : INT_MAX;
        path.next = MIN(path.next, next[i]);
    }
    for (int i = 0; i < LANES; i++) {
        path.lanes |= LANE_BITS[i] & -(LaneSet)(next[i] == path.next);
        path.rejoins_at = MIN(path.rejoins_at, next[i] == path.next ? INT_MAX : next[i]);
    }
    return path;
}

bool is_over_budget(Launch *launch) {
    Findings *findings = launch->findings;
    int64_t most = findings->kind ? MOST_STEPS_IF_FAILED : launch->options.most_steps;
    bool is_over =
        launch->steps + launch->order.events_searched > most || launch->order.is_exhausted;
    if (is_over && !findings->has_stopped)
        findings->has_stopped = findings->was_too_long = true;
    return findings->has_stopped;
}

static void stop_endless_loop(Launch *launch, const Warp *warp, const Instruction *in, int thread) {
    bool polls_global = warp->has_polled && window_of(warp->polled_address) == GLOBAL_WINDOW;
    if (polls_global && launch->blocks_begun < launch->block_count)
        refuse(launch, "the emulator runs one block at a time, and at %s one may wait for a later",
               place_text(launch->program, in->place).text);
    else if (launch->idle_polls > MOST_IDLE_POLLS)
        stop_at(launch, FOUND_DEADLOCK, in, thread,
                "a deadlock: a loop waits for a value that no thread will write");
    else
        stop_at(launch, FOUND_ENDLESS_LOOP, in, thread, "a loop never ends");
}

/* At a branch back. Returns whether the lanes keep their turn. */
static bool may_loop(Launch *launch, Warp *warp, const Instruction *in, Path *path) {
    if (launch->steps - launch->block_start_steps > launch->options.endless_steps ||
        launch->idle_polls > MOST_IDLE_POLLS)
        stop_endless_loop(launch, warp, in, warp->number * LANES + __builtin_ctz(path->lanes));
    path->polls += warp->has_polled;
    warp->has_polled = false;
    if (path->polls < POLLS_PER_TURN)
        return !is_over_budget(launch);
    warp->yielded |= path->lanes;
    return false;
}

/* This and the next return whether the path goes on as it is. */
static bool branch(Launch *launch, Warp *warp, const Instruction *in, LaneSet taking, Path *path) {
    bool parts = taking != path->lanes;
    if (parts)
        set_aside(warp, path->lanes & ~taking, path->next);
    bool goes_back = in->target < path->next;
    path->lanes = taking;
    path->next = in->target;
    return (!goes_back || may_loop(launch, warp, in, path)) && !parts;
}

static bool execute(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes, Path *path) {
    switch (in->action) {
    case DO_BRANCH:
        return branch(launch, warp, in, lanes, path);
    case DO_COMPUTE:
        compute_by_lane(warp, in, lanes);
        return true;
    case DO_PACK:
        join_registers(warp, in, lanes);
        return true;
    case DO_UNPACK:
        split_register(warp, in, lanes);
        return true;
    case DO_ACTIVE_MASK:
        write_uniform(warp, in->results[0], lanes, lanes);
        return true;
    case DO_LOAD:
        load(launch, warp, in, lanes);
        break;
    case DO_STORE:
        store(launch, warp, in, lanes);
        break;
    case DO_ATOMIC:
        update_atomically(launch, warp, in, lanes);
        break;
    case DO_FENCE:
        fence(launch, warp, in, lanes);
        break;
    case DO_COPY_ASYNC:
        start_copies(launch, warp, in, lanes);
        break;
    case DO_COMMIT_COPIES:
        commit_copies(warp, lanes);
        break;
    case DO_WAIT_FOR_COPIES:
        wait_for_copies(launch, warp, in, lanes);
        break;
    case DO_EXCHANGE:
        if (arrive_at_exchange(launch, warp, in, lanes))
            return true;
        warp->runnable &= ~lanes;
        return false;
    case DO_PRINT:
        print(launch, warp, in, lanes);
        break;
    case DO_NOTHING:
        break;
    default:
        return false;
    }
    return !launch->findings->has_stopped;
}

/* The instructions that end a path's turn, once its lanes have been set aside. */
static void end_turn(Launch *launch, Warp *warp, const Instruction *in, LaneSet lanes) {
    int thread = warp->number * LANES + __builtin_ctz(lanes);
    switch (in->action) {
    case DO_BARRIER:
        warp->runnable &= ~lanes;
        arrive_at_barrier(launch, warp, in, lanes);
        break;
    case DO_ARRIVE:
        arrive_at_barrier(launch, warp, in, lanes);
        break;
    case DO_EXIT:
        warp->runnable &= ~lanes;
        warp->live &= ~lanes;
        launch->live_warps &= ~((uint32_t)!warp->live << warp->number);
        settle_barriers(launch, warp);
        break;
    case DO_TRAP:
        stop_at(launch, FOUND_TRAP, in, thread, "the kernel trapped");
        break;
    case DO_FAIL_ASSERTION:
        fail_assertion(launch, warp, in, lanes);
        break;
    case DO_REFUSE:
        refuse(launch, "the emulator lacks %s, at %s", in->refusal,
               place_text(launch->program, in->place).text);
        break;
    default:
        break;
    }
}

static void run_path(Launch *launch, Warp *warp, Path path) {
    const Instruction *code = launch->program->code;
    while (path.next < path.rejoins_at) {
        const Instruction *in = &code[path.next++];
        LaneSet lanes = in->guard.bits ? path.lanes & read_predicate(warp, in->guard) : path.lanes;
        launch->steps++;
        if (!lanes)
            continue;
        if (in->for_warp) {
            compute_at_once(warp, in, lanes);
        } else if (!execute(launch, warp, in, lanes, &path)) {
            set_aside(warp, path.lanes, path.next);
            end_turn(launch, warp, in, lanes);
            return;
        }
    }
    set_aside(warp, path.lanes, path.next);
}

void run_warp(Launch *launch, Warp *warp) {
    warp->yielded = 0;
    while (!launch->findings->has_stopped) {
        if (!(warp->runnable & ~warp->yielded))
            settle_exchanges(launch, warp);
        LaneSet ready = warp->runnable & ~warp->yielded;
        if (!ready)
            return;
        run_path(launch, warp, lowest_path(warp, ready));
    }
}
