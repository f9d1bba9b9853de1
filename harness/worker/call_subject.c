#include "worker/call_subject.h"

#include <malloc.h>
#include <unistd.h>

#include "device/cuda.h"
#include "device/emulated.h"
#include "device/host.h"
#include "memory/check_buffers.h"
#include "memory/footprint.h"
#include "memory/framework_allocator.h"
#include "model/sequence.h"
#include "worker/emulated_call.h"
#include "worker/machine_trouble.h"

/* A subject may hand its callbacks a copy of the call, so they cannot find the caller in it. */
static Caller *calling;

static void note_placement(SharedState *shared, const void *data, size_t bytes, size_t size,
                           TensorId tensor) {
    if (shared->placement_count < MOST_PLACEMENTS)
        shared->placements[shared->placement_count++] =
            (Placement){(uintptr_t)data, bytes, size, tensor};
}

static void note_no_memory(const Caller *caller, double bytes, const char *use) {
    Text trouble =
        short_text("normcheck found no %s memory for %s of %s",
                   caller->device->has_own_memory ? "GPU" : "host", bytes_text(bytes).text, use);
    result_note_trouble(&caller->shared->result, trouble.text);
}

static void *give_scratch(const nc_call *call, size_t bytes) {
    (void)call;
    Caller *caller = calling;
    pthread_mutex_lock(&caller->lock);
    void *data = scratch_take(&caller->scratch, bytes, !caller->framework.timing);
    if (data) {
        note_placement(caller->shared, data, bytes, 1, NO_TENSOR);
        emulated_call_give_scratch(caller->device, data, bytes, caller->scratch.piece_count);
    } else {
        caller->refused_bytes = bytes;
    }
    if (!data && bytes <= (size_t)MAX_ELEMENTS) /* more than that is a fault of the subject's */
        note_no_memory(caller, (double)bytes, "scratch");
    if (!caller->busy && !caller->framework.timing)
        caller->device->settle(caller->device); /* the subject may use any stream next */
    pthread_mutex_unlock(&caller->lock);
    return data;
}

static nc_status give_reason(const nc_call *call, nc_status status, const char *reason) {
    (void)call;
    Caller *caller = calling;
    pthread_mutex_lock(&caller->lock);
    SET_TEXT(caller->reason, "%s", reason ? reason : "");
    pthread_mutex_unlock(&caller->lock);
    return status;
}

static void clear_call(const Caller *caller, nc_call *call) {
    memset(call, 0, sizeof *call);
    call->user = caller->entry->user;
    call->scratch = give_scratch;
    call->because = give_reason;
}

static void describe_fusions(const Case *c, nc_call *call) {
    call->fusions = case_needs(c) & FUSION_FLAGS;
    call->seed = c->seed;
    if (case_has(c, OPT_DROPOUT))
        call->dropout = c->dropout;
    if (case_has(c, OPT_ROW_GROUPS))
        call->groups = case_view(c).G;
    if (case_has_any(c, QUANTIZERS))
        call->y_limit = case_y_limit(c);
    if (case_has_any(c, COMPUTED_SCALES)) {
        call->scale_block = case_scale_block(c);
        call->scale_format = 1 << c->scale_format;
    }
}

static void make_call(const Caller *caller, const Buffers *b, nc_call *call) {
    const Case *c = &b->data->c;
    View view = case_view(c);
    clear_call(caller, call);
    call->op = 1 << c->op;
    call->training = !case_has(c, OPT_INFERENCE);
    call->eps = c->eps;
    call->momentum = c->momentum;
    call->stream = case_has(c, OPT_STREAM) ? caller->device->stream : NULL;
    call->axis = c->axis;
    call->rows = view.groups;
    call->cols = view.group_size;
    if (!OPS[c->op].by_rows) {
        call->batch = view.N;
        call->channels = view.parameters;
        call->spatial = view.S;
        call->groups = view.G;
    }
    if (subject_has_fusions(caller->subject))
        describe_fusions(c, call);
    FOR_EACH_TENSOR (tensor, b->stored | b->access.writes) {
        TensorId stored = b->access.writes & TENSOR(tensor) ? tensor_storage(c, tensor) : tensor;
        memcpy((char *)call + TENSORS[tensor].field, &b->of[stored].layout, sizeof(nc_tensor));
    }
}

typedef nc_status EntryPoint(const nc_call *call);

static EntryPoint *entry_point(const Caller *caller, Direction direction) {
    return direction == FORWARD ? caller->entry->forward : caller->entry->backward;
}

static nc_status enter(Caller *caller, EntryPoint *function, const nc_call *call) {
    calling = caller;
    caller->reason[0] = '\0';
    caller->refused_bytes = 0;
    caller->framework.complaint = NO_COMPLAINT;
    fesetenv(&caller->environment);
    nc_status status = function(call);
    if (getpid() != caller->process) /* a child that the subject has forked */
        _exit(0);
    fegetenv(&caller->environment);
    fesetenv(FE_DFL_ENV);
    return status;
}

static void describe_refusal(const Caller *caller, const char *name, nc_status status,
                             Failure *failure) {
    Complaint complaint = (Complaint)caller->framework.complaint;
    if (complaint == NO_GRADIENT || complaint == WRONG_DTYPE) {
        failure->symptom = complaint == NO_GRADIENT ? SAW_NO_GRADIENT : SAW_WRONG_DTYPE;
        SET_TEXT(failure->message, "%s", caller->reason);
        return;
    }
    SET_TEXT(failure->message, "%s returned %s%s%s", name,
             status == NC_FAILED ? "NC_FAILED" : "a value that is no nc_status",
             *caller->reason ? ": " : "", caller->reason);
}

static void add_bad_launch(const Findings *emulated, Failure *failure) {
    if (emulated && *emulated->bad_launch.text)
        APPEND(failure->message, "; %s", emulated->bad_launch.text);
}

static CallEnd conclude_stopped(Caller *caller, const Findings *emulated, Failure *failure) {
    caller->shared->broken |= !emulated->was_too_long;
    if (emulated_call_failure(caller->device, failure))
        return CALL_FAILED;
    SET_TEXT(failure->message, "it takes too long to emulate; `normcheck explain` waits longer");
    return CALL_TOO_LONG;
}

/* No other case would fare better, so the subject is given up. */
static bool stops_for_the_machine(Caller *caller, const char *launch, const char *fault,
                                  nc_status status) {
    SharedState *shared = caller->shared;
    const char *said[] = {launch, fault, status == NC_OK ? NULL : caller->reason};
    bool stops = caller->framework.complaint == MISSING_TOOL;
    if (stops)
        error_set(&shared->error, "%s", caller->reason);
    for (int i = 0; !stops && subject_needs_gpu(caller->subject) && i < COUNT_OF(said); i++)
        stops =
            is_machine_trouble(said[i], &shared->machine, caller->library->toolkit, &shared->error);
    if (stops) {
        shared->unavailable = shared->in_trouble = shared->retire = true;
        result_note_trouble(&shared->result, shared->error.text);
    }
    return stops;
}

/* How a call ended, from what it returned and what the device says once its work is done. */
static CallEnd conclude(Caller *caller, const char *name, nc_status status, Failure *failure) {
    const char *launch = caller->library->launch_error ? caller->library->launch_error() : NULL;
    const char *fault = caller->device->finish(caller->device);
    *failure = (Failure){.check = CHECK_STATUS, .symptom = SAW_REFUSAL, .tensor = NO_TENSOR};
    if (stops_for_the_machine(caller, launch, fault, status))
        return CALL_IN_TROUBLE;
    if (caller->framework.complaint == OUT_OF_MEMORY ||
        (launch && strstr(launch, "MemoryAllocation")))
        result_note_trouble(&caller->shared->result, launch ? launch : caller->reason);
    if (allocator_refused_bytes())
        note_no_memory(caller, (double)allocator_refused_bytes(), "its own tensors");
    if (fault) {
        bool stray = strstr(fault, "ILLEGAL_ADDRESS") != NULL;
        failure->check = stray ? CHECK_MEMORY : CHECK_STATUS;
        failure->symptom = stray ? SAW_STRAY_ACCESS : SAW_DEVICE_FAULT;
        if (strstr(fault, "MISALIGNED"))
            failure->symptom = SAW_MISALIGNED;
        SET_TEXT(failure->message, "%s %s: %s", name,
                 stray ? "touched memory outside its tensors" : "faulted the GPU", fault);
        caller->shared->retire = caller->shared->broken = true;
        return CALL_FAILED;
    }
    /* A kernel that was cut off may have left its counters and locks half way. */
    const Findings *emulated = emulated_call_findings(caller->device);
    caller->shared->retire |= emulated && emulated->has_stopped;
    if (*caller->shared->result.trouble)
        return CALL_IN_TROUBLE;
    if (emulated && emulated->has_stopped)
        return conclude_stopped(caller, emulated, failure);
    if (!*caller->reason && caller->refused_bytes)
        SET_TEXT(caller->reason, "no memory for %s of scratch",
                 bytes_text((double)caller->refused_bytes).text);
    if (status == NC_UNSUPPORTED) {
        SET_TEXT(failure->message, "%s",
                 *caller->reason ? caller->reason : "it returned NC_UNSUPPORTED");
        return CALL_UNSUPPORTED;
    }
    if (status != NC_OK) {
        describe_refusal(caller, name, status, failure);
        add_bad_launch(emulated, failure);
        caller->shared->retire = !caller->library->interpreted;
        return CALL_FAILED;
    }
    if (!launch)
        return CALL_CLEAN;
    failure->symptom = SAW_LAUNCH_ERROR;
    SET_TEXT(failure->message, "%s returned NC_OK, but a launch failed: %s", name, launch);
    add_bad_launch(emulated, failure);
    return CALL_FAILED;
}

static Device *open_device(const Caller *caller, bool *is_absent) {
    SharedState *shared = caller->shared;
    if (subject_needs_gpu(caller->subject)) {
        Device *gpu = cuda_open(&shared->machine, is_absent, &shared->error);
        if (!gpu && *is_absent && !caller->library->interpreted)
            APPEND(shared->error.text, "; --emulate checks a .cu file or `cuda` without one");
        return gpu;
    }
    if (!subject_is_emulated(caller->subject))
        return host_open();
    Device *emulated = emulated_open(caller->subject->device == NC_CUDA);
    if (emulated)
        caller->library->attach_emulator(emulator_calls(emulated->emulator));
    SET_TEXT(shared->machine.card, "emulated sm_%d", caller->subject->emulated_architecture);
    return emulated;
}

bool caller_open(Caller *caller, const Library *library, int index, SharedState *shared) {
    *caller = (Caller){.shared = shared,
                       .library = library,
                       .entry = &library->entries[index],
                       .subject = &library->subjects[index],
                       .process = getpid(),
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    fegetenv(&caller->environment);
    fesetenv(FE_DFL_ENV);
    error_set(&shared->error, "out of memory");
    bool is_absent = false;
    caller->device = open_device(caller, &is_absent);
    shared->unavailable = !caller->device;
    shared->in_trouble = !caller->device && !is_absent;
    if (!caller->device)
        return false;
    caller->buffers.device = caller->scratch.device = caller->device;
    caller->buffers.keeps_copies = true;
    library_note_versions(library, &shared->machine);
    if (!caller->entry->setup)
        return true;

    nc_call call;
    clear_call(caller, &call);
    Failure failure;
    emulated_call_begin(caller->device, NULL, (RunOptions){0}, &shared->result);
    enter_phase(shared, PHASE_SETUP);
    CallEnd end = conclude(caller, "setup", enter(caller, caller->entry->setup, &call), &failure);
    enter_phase(shared, PHASE_CHECKING);
    if (shared->unavailable)
        return false;
    if (end == CALL_UNSUPPORTED || end == CALL_TOO_LONG || end == CALL_IN_TROUBLE) {
        shared->unavailable = true;
        shared->in_trouble = end == CALL_IN_TROUBLE;
        error_set(&shared->error, "%s",
                  shared->in_trouble ? shared->result.trouble : failure.message);
    } else if (end != CALL_CLEAN) {
        shared->retire = shared->broken = true;
        pass_fail(&shared->result.passes[FORWARD], &failure);
    }
    return end == CALL_CLEAN;
}

void caller_trim(Caller *caller) {
    buffers_free(&caller->buffers);
    scratch_free(&caller->scratch);
    filter_free(&caller->filter, caller->device);
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void caller_close(Caller *caller) {
    if (!caller->device)
        return;
    caller_trim(caller);
    caller->device->close(caller->device);
    caller->device = NULL;
}

/* It lies within the canaries, and keeps a storage as aligned as its tensor. */
enum { VIEW_LEAD = 256 };

static void prepare(Caller *caller, const CaseData *data, const CallPlan *plan) {
    Buffers *b = &caller->buffers;
    Device *device = caller->device;
    caller->busy = plan->busy;
    caller->framework = (FrameworkCall){.edition = data->settings.edition,
                                        .mode = plan->mode,
                                        .view_lead = case_has(&data->c, OPT_VIEW) ? VIEW_LEAD : 0,
                                        .stacked = data->settings.has_between ||
                                                   history_is_stacked(data->c.history),
                                        .derivatives = plan->derivatives};
    caller->shared->placement_count = 0;
    FOR_EACH_TENSOR (tensor, b->stored)
        note_placement(caller->shared, b->of[tensor].layout.data, b->of[tensor].bytes,
                       tensor_element_size(&data->c, data->conventions, tensor), tensor);
    scratch_begin(&caller->scratch, &plan->poison, &data->c);
    allocator_begin(&plan->poison, &data->c);
    emulated_call_begin(device, b, plan->emulation, &caller->shared->result);
    buffers_stage(b, plan->inputs, &plan->poison);
    if (plan->busy) {
        buffers_poison(b);
        device->settle(device);
        device->hold(device);
    }
    buffers_upload(b);
    if (!plan->busy)
        device->settle(device);
}

CallEnd call_subject(Caller *caller, CaseData *data, const CallPlan *plan, Outputs *outputs,
                     Failure *failure) {
    Buffers *b = &caller->buffers;
    Device *device = caller->device;
    if (plan->inputs != &data->inputs)
        buffers_forget(b);
    if (!buffers_place(b, data, plan->direction)) {
        note_no_memory(caller, case_footprint(&data->c, caller->subject).device, "tensors");
        return CALL_IN_TROUBLE;
    }
    prepare(caller, data, plan);
    nc_call call;
    make_call(caller, b, &call);
    Phase phase = caller->shared->phase;
    enter_phase(caller->shared, phase == PHASE_DIAGNOSING ? phase : PHASE_CALLING);
    nc_status status = enter(caller, entry_point(caller, plan->direction), &call);
    if (plan->busy) {
        buffers_download(b); /* sees only the work that the stream orders before it */
        device->release(device);
    }
    CallEnd end = conclude(caller, DIRECTION_NAMES[plan->direction], status, failure);
    enter_phase(caller->shared, phase);
    if (end != CALL_CLEAN)
        return end;
    if (!plan->busy)
        buffers_download(b);
    data->pool.exhausted |= !scratch_download(&caller->scratch);
    device->settle(device);
    bool clean = buffers_inspect(b, outputs, failure) &&
                 (data->pool.exhausted || scratch_inspect(&caller->scratch, failure)) &&
                 allocator_inspect(failure);
    /* Damage to memory explains a race, but of an overrun the emulator can give the line. */
    Failure seen;
    if (emulated_call_failure(device, &seen) && (clean || seen.symptom == SAW_OVERRUN)) {
        *failure = seen;
        return CALL_DAMAGED;
    }
    return clean ? CALL_CLEAN : CALL_DAMAGED;
}

nc_status call_subject_unchecked(Caller *caller, const Buffers *buffers, Direction direction) {
    nc_call call;
    make_call(caller, buffers, &call);
    scratch_begin(&caller->scratch, &(Poison){0}, &buffers->data->c);
    caller->framework.timing = true;
    nc_status status = enter(caller, entry_point(caller, direction), &call);
    caller->framework.timing = false;
    return status;
}

FrameworkCall *current_framework_call(void) {
    return &calling->framework;
}
