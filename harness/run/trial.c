#include "run/trial.h"

#include "diagnose/closeup.h"
#include "oracle/differences.h"
#include "oracle/fill.h"
#include "run/describe.h"
#include "run/resources.h"
#include "run/timing.h"

bool trial_call(Trial *t, Dressing dressing, bool busy, Outputs *outputs) {
    if (t->rig->board->retire)
        return false;
    CallPlan plan = {t->direction, &t->problem->inputs, dressing, busy};
    Failure failure;
    CallEnd end = rig_call(t->rig, t->problem, &plan, outputs, &failure);
    if (end == CALL_UNSUPPORTED) {
        if (outputs == &t->first)
            SET_TEXT(t->side->skipped, "%s", failure.message);
        return false;
    }
    if (end != CALL_CLEAN)
        side_fail(t->side, &failure);
    if (end == CALL_FAILED)
        return false;
    side_note(t->side, CHECK_STATUS, HELD);
    side_note(t->side, CHECK_MEMORY, HELD);
    return true;
}

Role trial_first_changed(const Trial *t) {
    FOR_EACH_ROLE (role, t->first.roles)
        if (!outputs_identical(&t->first, &t->again, role))
            return role;
    return NO_ROLE;
}

/* Whether the latest call, which follows a good one, is outside its budget. */
static bool went_wrong(Trial *t, const char *when, Failure *failure) {
    Comparisons comparisons;
    if (trial_first_changed(t) == NO_ROLE ||
        !outputs_judge(&t->again, t->oracle, t->direction, &comparisons) ||
        !describe_comparisons(&t->problem->c, &comparisons, failure))
        return false;
    Outputs good = t->first;
    FOR_EACH_ROLE (role, good.roles) /* what was borrowed stays with the first */
        if (t->again.values.of[role].data == good.values.of[role].data) {
            good.values.of[role] = good.room.of[role] = t->again.room.of[role];
            t->again.room.of[role] = t->again.values.of[role];
        }
    good.twin = t->again.twin;
    t->again.twin = NULL;
    t->first = t->again;
    t->again = good;
    t->comparisons = comparisons;
    Failure plain = *failure;
    SET_TEXT(failure->message, "%s, %s", when, plain.message);
    return true;
}

static int calls_for(const Trial *t) {
    if (t->problem->settings.repeat)
        return t->problem->settings.repeat;
    /* Races are a GPU's commonest fault, and its calls are cheap. */
    bool gpu = t->rig->subject->device == NC_CUDA;
    return case_elements(&t->problem->c) > (gpu ? 1 << 28 : 1 << 24) ? 1 : gpu ? 3 : 2;
}

static void check_repeat(Trial *t) {
    for (int call = 1; call < calls_for(t) && !any_broke(t->side->outcomes); call++) {
        t->dressing.finite = call % 2;
        if (!trial_call(t, t->dressing, false, &t->again))
            return;
        side_note(t->side, CHECK_REPEAT, HELD);
        Failure failure = {.role = trial_first_changed(t)};
        if (failure.role == NO_ROLE)
            continue;
        bool wrong = went_wrong(t, "on a repeat", &failure);
        if (!wrong) {
            if (!(t->problem->conventions & NC_DETERMINISTIC))
                continue;
            SET_TEXT(failure.message,
                     "%s differs between calls, though NC_DETERMINISTIC is declared",
                     ROLE_NAMES[failure.role]);
        }
        failure.check = CHECK_REPEAT;
        failure.symptom = wrong ? SAW_VARYING : SAW_OTHER_BITS;
        side_fail(t->side, &failure);
    }
}

static void check_stream(Trial *t) {
    Failure failure;
    if (!(t->problem->c.options & OPT_STREAM) || any_broke(t->side->outcomes) ||
        !trial_call(t, (Dressing){0}, true, &t->again) ||
        !went_wrong(t, "only while call->stream is busy", &failure))
        return;
    failure.check = CHECK_MEMORY;
    failure.symptom = SAW_WRONG_STREAM;
    side_fail(t->side, &failure);
}

static bool own_forward(void *context, const Tensors *inputs, const Values *y) {
    Trial *forward = context;
    CallPlan plan = {.direction = FORWARD, .inputs = inputs};
    Failure failure;
    Outputs *outputs = &forward->again;
    Values room = outputs->room.of[Y];
    outputs->values.of[Y] = outputs->room.of[Y] = *y;
    CallEnd end = rig_call(forward->rig, forward->problem, &plan, outputs, &failure);
    if (end == CALL_FAILED || end == CALL_DAMAGED)
        side_fail(forward->side, &failure);
    if (end == CALL_CLEAN && outputs->values.of[Y].data != y->data)
        memcpy(y->data, outputs->values.of[Y].data, values_bytes(y));
    outputs->values.of[Y] = outputs->room.of[Y] = room;
    return end == CALL_CLEAN;
}

/* It takes 16 more calls, so large cases get it only when there is a failure to explain. */
static bool wants_consistency(const Trial *t, const Trial *forward) {
    const Problem *p = t->problem;
    bool failed = any_broke(t->side->outcomes) || any_broke(forward->side->outcomes);
    return DTYPES[p->c.dtype].size >= 4 && !p->c.tile && !t->rig->board->retire &&
           forward->side->outcomes[CHECK_STATUS] == HELD &&
           forward->side->outcomes[CHECK_MEMORY] == HELD &&
           p->view.elements <= (p->settings.fd_full ? 1 << 20
                                : failed            ? 1 << 16
                                                    : 1 << 13);
}

static void check_gradients(Trial *t, Trial *forward) {
    Differences differences;
    if (!t->problem->view.elements)
        return;
    if (finite_differences(t->oracle, &t->first.values, &differences))
        note_differences(&t->problem->c, CHECK_FINITE_DIFFERENCE, &differences, t->side);
    else
        t->problem->pool.exhausted = true;
    if (!wants_consistency(t, forward))
        return;
    t->rig->board->direction = FORWARD;
    if (consistency(t->oracle, &t->first.values, (OwnForward){own_forward, forward}, &differences))
        note_differences(&t->problem->c, CHECK_CONSISTENCY, &differences, t->side);
    t->rig->board->direction = BACKWARD;
}

static void check_direction(Trial *t, Trial *forward) {
    Problem *p = t->problem;
    Roles writes = case_access(&p->c, p->conventions, t->direction).writes;
    if (!writes || !t->rig->subject->has[t->direction] || t->rig->board->retire)
        return;
    t->rig->board->direction = t->direction;
    if (!outputs_open(&t->first, p, writes) || !outputs_open(&t->again, p, writes))
        return;
    t->again.twin = &t->first.values;
    if (t->direction == BACKWARD)
        oracle_save_forward(t->oracle);
    if (!trial_call(t, (Dressing){0}, false, &t->first) ||
        !outputs_judge(&t->first, t->oracle, t->direction, &t->comparisons))
        return;
    note_reference(&p->c, &t->comparisons, &t->rig->board->result, t->side);
    trial_trace_poison(t);
    if (t->direction == BACKWARD)
        check_gradients(t, forward);
    check_repeat(t);
    check_stream(t);
}

/* A large output that was right is not looked at again, so the next direction can have its pages.
 */
static void release_outputs(const Trial *t) {
    if (any_broke(t->side->outcomes) || t->problem->settings.closeup ||
        t->problem->view.elements <= 1 << 22)
        return;
    FOR_EACH_ROLE (role, t->direction == FORWARD ? t->first.roles & X_SHAPED_ROLES : 0)
        pool_give_back(&t->problem->pool, t->first.room.of[role].data);
}

/* Such a case is checked against free memory first, and gives its memory back after. */
static bool is_large(const Rig *rig, Footprint need) {
    return MAX(need.host, need.device) >= LARGE_FOOTPRINT &&
           (need.host > usable_memory() / 8 ||
            need.device > (double)rig->device->available(rig->device) / 16);
}

static bool has_room(Rig *rig, Footprint need, Side *side) {
    if (!is_large(rig, need))
        return true;
    rig_trim(rig);
    double host = usable_memory();
    double device = (double)rig->device->available(rig->device);
    bool short_on_host = need.host > 0.95 * host;
    if (!short_on_host && need.device <= 0.98 * device)
        return true;
    SET_TEXT(side->skipped, "it needs %s of %s memory, and %s are free",
             word_bytes(short_on_host ? need.host : need.device).text,
             short_on_host ? "host" : "GPU", word_bytes(short_on_host ? host : device).text);
    return false;
}

void check_case(Rig *rig, const Case *c, const Settings *settings) {
    Side *sides = rig->board->result.sides;
    Footprint need = case_footprint(c, rig->subject);
    if (!has_room(rig, need, &sides[FORWARD])) {
        sides[BACKWARD] = sides[FORWARD];
        return;
    }
    Problem problem;
    Oracle oracle;
    Trial trials[DIRECTION_COUNT];
    if (problem_open(&problem, c, rig->subject->conventions, settings) &&
        oracle_open(&oracle, &problem)) {
        Inquiry *inquiry = &rig->board->inquiry;
        problem_fill(&problem);
        buffers_forget(&rig->buffers);
        if (settings->closeup && *inquiry->folder)
            dump_inputs(&problem, inquiry->folder, &inquiry->error);
        for (Direction d = 0; d < DIRECTION_COUNT; d++) {
            trials[d] = (Trial){.rig = rig,
                                .problem = &problem,
                                .oracle = &oracle,
                                .direction = d,
                                .side = &sides[d]};
            check_direction(&trials[d], &trials[FORWARD]);
            release_outputs(&trials[d]);
        }
    }
    for (Direction d = 0; d < DIRECTION_COUNT && problem.pool.exhausted; d++)
        SET_TEXT(sides[d].skipped, "normcheck ran out of memory");
    for (Direction d = 0; d < DIRECTION_COUNT && settings->timed; d++)
        if (result_verdict(&rig->board->result) == PASSED &&
            sides[d].outcomes[CHECK_REFERENCE] == HELD)
            time_direction(rig, &problem, d, &rig->board->result.timings[d]);
    if (!problem.pool.exhausted)
        gather_evidence(trials);
    problem_close(&problem);
    if (is_large(rig, need))
        rig_trim(rig);
}
