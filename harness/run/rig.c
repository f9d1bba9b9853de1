#include "run/rig.h"

#include <malloc.h>

#include "run/heap.h"
#include "run/resources.h"

/* A subject may hand its callbacks a copy of the call, so they cannot find the rig through it. */
static Rig *calling;

static void note_extent(Board *board, const void *data, size_t bytes, size_t size, Role role) {
    if (board->extent_count < MOST_EXTENTS)
        board->extents[board->extent_count++] = (Extent){(uintptr_t)data, bytes, size, role};
}

static void *give_scratch(const nc_call *call, size_t bytes) {
    (void)call;
    Rig *rig = calling;
    pthread_mutex_lock(&rig->lock);
    void *data = scratch_take(&rig->scratch, bytes, !rig->timing);
    if (data)
        note_extent(rig->board, data, bytes, 1, NO_ROLE);
    else
        rig->refused_bytes = bytes;
    if (!rig->busy && !rig->timing)
        rig->device->settle(rig->device); /* the subject may use any stream next */
    pthread_mutex_unlock(&rig->lock);
    return data;
}

static nc_status give_reason(const nc_call *call, nc_status status, const char *reason) {
    (void)call;
    Rig *rig = calling;
    pthread_mutex_lock(&rig->lock);
    SET_TEXT(rig->reason, "%s", reason ? reason : "");
    pthread_mutex_unlock(&rig->lock);
    return status;
}

static nc_call empty_call(const Rig *rig) {
    return (nc_call){.user = rig->entry->user, .scratch = give_scratch, .because = give_reason};
}

static nc_call make_call(const Rig *rig, const Buffers *b) {
    const Case *c = &b->problem->c;
    View view = case_view(c);
    nc_call call = empty_call(rig);
    call.op = 1 << c->op;
    call.training = !(c->options & OPT_INFERENCE);
    call.eps = c->eps;
    call.momentum = c->momentum;
    call.stream = c->options & OPT_STREAM ? rig->device->stream : NULL;
    call.axis = c->axis;
    call.rows = view.groups;
    call.cols = view.group_size;
    if (!OPS[c->op].by_rows) {
        call.batch = view.N;
        call.channels = view.parameters;
        call.spatial = view.S;
        call.groups = view.G;
    }
    nc_tensor *fields[ROLE_COUNT] = {
        &call.x,   &call.residual, &call.gamma, &call.beta,         &call.y,
        &call.sum, &call.mean,     &call.rstd,  &call.running_mean, &call.running_var,
        &call.dy,  &call.dsum,     &call.dx,    &call.dgamma,       &call.dbeta};
    FOR_EACH_ROLE (role, b->stored)
        *fields[role] = b->of[role].tensor;
    FOR_EACH_ROLE (role, b->access.writes)
        *fields[role] = b->of[role_storage(c, role)].tensor;
    return call;
}

static nc_status enter(Rig *rig, nc_status (*function)(const nc_call *), const nc_call *call) {
    calling = rig;
    rig->reason[0] = '\0';
    rig->refused_bytes = 0;
    fesetenv(&rig->environment);
    nc_status status = function(call);
    fegetenv(&rig->environment);
    fesetenv(FE_DFL_ENV);
    return status;
}

/* How a call ended, from what it returned and what the device says once its work is done. */
static CallEnd conclude(Rig *rig, const char *name, nc_status status, Failure *failure) {
    const char *launch = rig->library->launch_error ? rig->library->launch_error() : NULL;
    const char *fault = rig->device->finish(rig->device);
    *failure = (Failure){.check = CHECK_STATUS, .symptom = SAW_REFUSAL, .role = NO_ROLE};
    if (fault) {
        bool stray = strstr(fault, "ILLEGAL_ADDRESS") != NULL;
        failure->check = stray ? CHECK_MEMORY : CHECK_STATUS;
        failure->symptom = stray                         ? SAW_STRAY_ACCESS
                           : strstr(fault, "MISALIGNED") ? SAW_MISALIGNED
                                                         : SAW_DEVICE_FAULT;
        SET_TEXT(failure->message, "%s %s: %s", name,
                 stray ? "touched memory outside its tensors" : "faulted the GPU", fault);
        rig->board->retire = rig->board->broken = true;
        return CALL_FAILED;
    }
    if (!*rig->reason && rig->refused_bytes)
        SET_TEXT(rig->reason, "no memory for %s of scratch",
                 word_bytes((double)rig->refused_bytes).text);
    if (status == NC_UNSUPPORTED) {
        SET_TEXT(failure->message, "%s", *rig->reason ? rig->reason : "it returned NC_UNSUPPORTED");
        return CALL_UNSUPPORTED;
    }
    if (status != NC_OK) {
        SET_TEXT(failure->message, "%s returned %s%s%s", name,
                 status == NC_FAILED ? "NC_FAILED" : "a value that is no nc_status",
                 *rig->reason ? ": " : "", rig->reason);
        rig->board->retire = !rig->library->interpreted;
        return CALL_FAILED;
    }
    if (!launch)
        return CALL_CLEAN;
    failure->symptom = SAW_LAUNCH_ERROR;
    SET_TEXT(failure->message, "%s returned NC_OK, but a launch failed: %s", name, launch);
    return CALL_FAILED;
}

bool rig_open(Rig *rig, const Library *library, int index, Board *board) {
    *rig = (Rig){.board = board,
                 .library = library,
                 .entry = &library->entries[index],
                 .subject = &library->subjects[index],
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    fegetenv(&rig->environment);
    fesetenv(FE_DFL_ENV);
    error_set(&board->error, "out of memory");
    rig->device =
        rig->subject->device == NC_CUDA ? cuda_open(&board->machine, &board->error) : host_open();
    board->unavailable = !rig->device;
    if (!rig->device)
        return false;
    rig->buffers.device = rig->scratch.device = rig->device;
    rig->buffers.uses_mirrors = true;
    library_note_versions(library, &board->machine);
    if (!rig->entry->setup)
        return true;

    nc_call call = empty_call(rig);
    Failure failure;
    board_enter(board, STAGE_SETUP);
    CallEnd end = conclude(rig, "setup", enter(rig, rig->entry->setup, &call), &failure);
    board_enter(board, STAGE_CHECKING);
    if (end == CALL_UNSUPPORTED) {
        board->unavailable = true;
        error_set(&board->error, "%s", failure.message);
    } else if (end != CALL_CLEAN) {
        board->retire = board->broken = true;
        side_fail(&board->result.sides[FORWARD], &failure);
    }
    return end == CALL_CLEAN;
}

void rig_trim(Rig *rig) {
    buffers_free(&rig->buffers);
    scratch_free(&rig->scratch);
    malloc_trim(0);
}

void rig_close(Rig *rig) {
    if (!rig->device)
        return;
    rig_trim(rig);
    rig->device->close(rig->device);
    rig->device = NULL;
}

static void prepare(Rig *rig, const Problem *p, const CallPlan *plan) {
    Buffers *b = &rig->buffers;
    Device *device = rig->device;
    rig->busy = plan->busy;
    rig->board->extent_count = 0;
    FOR_EACH_ROLE (role, b->stored)
        note_extent(rig->board, b->of[role].tensor.data, b->of[role].bytes,
                    DTYPES[role_dtype(&p->c, p->conventions, role)].size, role);
    scratch_begin(&rig->scratch, &plan->dressing, &p->c);
    heap_begin(&plan->dressing, &p->c);
    buffers_dress(b, plan->inputs, &plan->dressing);
    if (plan->busy) {
        buffers_poison(b);
        device->settle(device);
        device->hold(device);
    }
    buffers_upload(b);
    if (!plan->busy)
        device->settle(device);
}

CallEnd rig_call(Rig *rig, Problem *p, const CallPlan *plan, Outputs *outputs, Failure *failure) {
    Buffers *b = &rig->buffers;
    Device *device = rig->device;
    if (plan->inputs != &p->inputs)
        buffers_forget(b);
    if (!buffers_place(b, p, plan->direction)) {
        SET_TEXT(failure->message, "no memory for %s of tensors",
                 word_bytes(case_footprint(&p->c, rig->subject).device).text);
        return CALL_UNSUPPORTED;
    }
    prepare(rig, p, plan);
    nc_call call = make_call(rig, b);
    Stage stage = rig->board->stage;
    board_enter(rig->board, stage == STAGE_DIAGNOSING ? stage : STAGE_CALLING);
    nc_status status =
        enter(rig, plan->direction == FORWARD ? rig->entry->forward : rig->entry->backward, &call);
    if (plan->busy) {
        buffers_download(b); /* sees only the work that the stream orders before it */
        device->release(device);
    }
    CallEnd end = conclude(rig, DIRECTION_NAMES[plan->direction], status, failure);
    board_enter(rig->board, stage);
    if (end != CALL_CLEAN)
        return end;
    if (!plan->busy)
        buffers_download(b);
    p->pool.exhausted |= !scratch_download(&rig->scratch);
    device->settle(device);
    bool clean = buffers_inspect(b, outputs, failure) &&
                 (p->pool.exhausted || scratch_inspect(&rig->scratch, failure)) &&
                 heap_inspect(failure);
    return clean ? CALL_CLEAN : CALL_DAMAGED;
}

nc_status rig_call_bare(Rig *rig, const Buffers *buffers, Direction direction) {
    nc_call call = make_call(rig, buffers);
    scratch_begin(&rig->scratch, &(Dressing){0}, &buffers->problem->c);
    rig->timing = true;
    nc_status status =
        enter(rig, direction == FORWARD ? rig->entry->forward : rig->entry->backward, &call);
    rig->timing = false;
    return status;
}

bool rig_is_timing(void) {
    return calling && calling->timing;
}
