#include "emulator/emulator.h"

#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/kernel_cache.h"
#include "emulator/launch_limits.h"
#include "emulator/ptx/places.h"
#include "emulator/run/report.h"
#include "emulator/run/run_kernel.h"
#include "emulator/streams.h"

struct Emulator {
    EmulatorCalls calls;
    pthread_mutex_t lock; /* a subject may launch from any thread */
    fenv_t subjects_environment;
    EmulatedCall call;
    KernelCache cache;
    AddressSpace space;
    Findings findings;
    Streams streams;
    Launch launch;
};

/* A subject built with -ffast-math has the processor flush subnormal numbers. */
static void enter(Emulator *e) {
    pthread_mutex_lock(&e->lock);
    fegetenv(&e->subjects_environment);
    fesetenv(FE_DFL_ENV);
}

static void leave(Emulator *e) {
    const char *refusal = e->findings.refusal.text;
    if (*refusal && e->call.refusal && !*e->call.refusal)
        text_append(e->call.refusal, e->call.refusal_size, "%s", refusal);
    fesetenv(&e->subjects_environment);
    pthread_mutex_unlock(&e->lock);
}

static const Program *program_of(Emulator *e, EmulatedSymbol kernel) {
    Text lack = {"the memory for a kernel"};
    const Program *program = cache_kernel(&e->cache, kernel, &e->space, &lack);
    if (!program)
        refuse(&e->launch, "the emulator lacks %s", lack.text);
    return program;
}

static bool launch(Emulator *e, const EmulatedLaunch *asked) {
    enter(e);
    const Program *program = program_of(e, asked->kernel);
    Text excess = program ? launch_excess(program, asked) : (Text){""};
    if (*excess.text && !*e->findings.bad_launch.text)
        e->findings.bad_launch =
            short_text("the kernel at %s got %s", kernel_place_text(program).text, excess.text);
    if (program && !*excess.text && !e->findings.has_stopped) {
        run_kernel(&e->launch, program, asked->grid, asked->block, asked->shared_bytes,
                   asked->arguments);
        if (e->launch.touched_given && e->streams.call_stream)
            streams_note_work(&e->streams, asked->stream,
                              short_text("the kernel at %s", kernel_place_text(program).text).text,
                              &e->findings);
    }
    leave(e);
    return !*excess.text;
}

static EmulatedKernel describe(Emulator *e, EmulatedSymbol symbol) {
    EmulatedKernel kernel = {.most_threads = EMULATED_MOST_THREADS};
    enter(e);
    const Program *program = program_of(e, symbol);
    if (program)
        kernel = (EmulatedKernel){(size_t)program->static_shared_bytes,
                                  (size_t)program->local_bytes, most_threads_of(program)};
    leave(e);
    return kernel;
}

static void *as_pointer(uint64_t address) {
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): nobody follows it
}

static void *variable(Emulator *e, EmulatedSymbol symbol) {
    Text lack;
    enter(e);
    uint64_t address = cache_variable(&e->cache, symbol, &e->space, &lack);
    if (!address)
        refuse(&e->launch, "the emulator lacks %s", lack.text);
    leave(e);
    return as_pointer(address);
}

/* What cudaMalloc gives may hold anything, so it holds NaNs. */
static void *allocate(Emulator *e, size_t bytes) {
    enter(e);
    const Allocation *added = space_allocate(&e->space, bytes, "memory from cudaMalloc");
    uint64_t address = added ? added->start : 0;
    if (added)
        memset(added->data, 0xff, bytes);
    else
        refuse(&e->launch, "the emulator found no memory for cudaMalloc");
    leave(e);
    return as_pointer(address);
}

static bool release(Emulator *e, void *address) {
    enter(e);
    bool is_known = space_release(&e->space, (uintptr_t)address);
    leave(e);
    return is_known;
}

/* Where the host finds those bytes, or NULL if they are out of bounds. */
static char *host_bytes(Emulator *e, const char *call, const void *pointer, size_t bytes,
                        bool *is_given) {
    uint64_t address = (uintptr_t)pointer;
    if (!window_of(address))
        return (char *)pointer;
    const Allocation *found = space_find(&e->space, address, bytes);
    if (found) {
        *is_given |= found->is_given;
        return found->data + (address - found->start);
    }
    const Allocation *meant = space_nearest(&e->space, address);
    if (!findings_begin(&e->findings, meant ? FOUND_OVERRUN : FOUND_STRAY_ACCESS, 0))
        return NULL;
    SET_TEXT(e->findings.message, "%s was given an address far from any tensor", call);
    if (meant) {
        int64_t offset = (int64_t)(address - meant->start);
        offset += offset < 0 ? 0 : (int64_t)bytes - 1;
        e->findings.label = meant->is_given ? meant->label : NO_LABEL;
        SET_TEXT(e->findings.message, "%s on %s reaches %s", call, meant->name,
                 describe_outside(offset, meant->bytes, meant->element_size).text);
    }
    return NULL;
}

static void copy(Emulator *e, const char *call, void *to, const void *from, int value, size_t bytes,
                 const void *stream) {
    bool is_given = false;
    enter(e);
    char *destination = host_bytes(e, call, to, bytes, &is_given);
    const char *source = host_bytes(e, call, from, bytes, &is_given);
    if (destination && source)
        memmove(destination, source, bytes);
    else if (destination && !from)
        memset(destination, value, bytes);
    if (is_given)
        streams_note_work(&e->streams, stream, call, &e->findings);
    leave(e);
}

static void order(Emulator *e, const void *before, const void *after) {
    enter(e);
    streams_order(&e->streams, before, after);
    leave(e);
}

static void refuse_call(Emulator *e, const char *what) {
    enter(e);
    refuse(&e->launch, "the emulator lacks %s", what);
    leave(e);
}

Emulator *emulator_open(void) {
    Emulator *e = calloc(1, sizeof *e);
    if (!e)
        return NULL;
    e->calls =
        (EmulatorCalls){e, launch, describe, variable, allocate, release, copy, order, refuse_call};
    pthread_mutex_init(&e->lock, NULL);
    e->launch.space = &e->space;
    e->launch.findings = &e->findings;
    return e;
}

void emulator_close(Emulator *e) {
    if (!e)
        return;
    launch_free(&e->launch);
    space_free(&e->space);
    pool_free(&e->cache.pool);
    free(e);
}

const EmulatorCalls *emulator_calls(Emulator *e) {
    return &e->calls;
}

void emulator_begin_call(Emulator *e, const EmulatedCall *call) {
    e->call = *call;
    e->findings = (Findings){0};
    e->launch.options = call->options;
    e->launch.steps = 0;
    space_forget_given(&e->space);
}

void emulator_give(Emulator *e, const GivenMemory *memory) {
    enter(e);
    Allocation *added =
        space_give(&e->space, (uintptr_t)memory->address, memory->bytes, memory->name);
    if (added) {
        added->element_size = memory->element_size;
        added->label = memory->label;
        added->is_read_only = memory->is_read_only;
    } else {
        refuse(&e->launch, "the emulator ran out of memory");
    }
    leave(e);
}

void emulator_watch_stream(Emulator *e, const void *stream) {
    streams_watch(&e->streams, stream);
}

void emulator_finish_stream(Emulator *e) {
    streams_finish(&e->streams, &e->findings);
}

const Findings *emulator_findings(const Emulator *e) {
    return &e->findings;
}
