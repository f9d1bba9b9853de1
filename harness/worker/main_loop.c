#include "worker/main_loop.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/parse.h"
#include "worker/check_case.h"

static void load(Worker *worker) {
    SharedState *shared = worker->shared;
    worker->loaded = true;
    enter_phase(shared, PHASE_LOADING);
    shared->unavailable = !library_load(&worker->library, &worker->source, &shared->error);
    if (shared->unavailable)
        return;
    if (worker->index < 0) {
        shared->subject_count = worker->library.count;
        memcpy(shared->subjects, worker->library.subjects,
               sizeof(Subject) * (size_t)worker->library.count);
    } else if (worker->index < worker->library.count) {
        worker->ready = caller_open(&worker->caller, &worker->library, worker->index, shared);
    } else {
        shared->unavailable = true;
        error_set(&shared->error, "the library no longer adds this subject");
    }
}

void worker_serve(Worker *worker) {
    if (!worker->loaded)
        load(worker);
    SharedState *shared = worker->shared;
    for (int i = 0; worker->ready; i++) {
        Job job = shared->jobs[i];
        worker->library.subjects[worker->index].conventions = changed_conventions(
            worker->library.entries[worker->index].conventions, job.settings.conventions);
        if (worker->caller.device->lacks_guards) /* so wide canaries stand in for them */
            job.c.unguarded = case_tensors(&job.c, 0);
        enter_phase(shared, PHASE_CHECKING);
        check_case(&worker->caller, &job.c, &job.settings);
        if (shared->retire || i + 1 >= MIN(shared->job_count, MOST_JOBS))
            return;
        enter_phase(shared, PHASE_CHECKING);
        shared->earlier[i] = shared->result;
        shared->result = (CaseResult){0};
        shared->direction = FORWARD;
        shared->earlier_count = i + 1;
    }
}

static SharedState *fault_shared; /* a signal handler can be given nothing */

/* Notes the address, and lets the signal take its course. */
static void on_fault(int signal, siginfo_t *info, void *context) {
    if (info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR) {
        fault_shared->fault_address = (uintptr_t)info->si_addr;
#ifdef __x86_64__
        bool wrote = ((ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & 2;
        fault_shared->fault_kind = wrote ? FAULT_WRITE : FAULT_READ;
#else
        (void)context;
        fault_shared->fault_kind = FAULT_TOUCH;
#endif
    }
    raise(signal);
}

static void prepare_process(SharedState *shared) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC);
    close(WORKER_SHARED_STATE);
    setvbuf(stdout, NULL, _IOLBF, 0); /* so that a subject's last words arrive */
#ifdef __GLIBC__
    /* Each case allocates much as the last did, and fresh pages cost more than the arithmetic. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT32_MAX);
#endif
    fault_shared = shared;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
}

int worker_main(const Source *source, const char *index) {
    int64_t number = 0;
    SharedState *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_SHARED_STATE, 0);
    if (shared == MAP_FAILED || !parse_integer(index, &number)) {
        fputs("normcheck: " WORKER_FLAG " is for normcheck's own use\n", stderr);
        return 2;
    }
    prepare_process(shared);
    Worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return 3;
    worker->shared = shared;
    worker->source = *source;
    worker->index = (int)number;
    for (;;) {
        char byte = 0;
        ssize_t got = read(WORKER_SOCKET, &byte, 1);
        if (got < 0 && errno == EINTR)
            continue;
        if (got != 1)
            break;
        worker_serve(worker);
        fflush(stdout);
        if (write(WORKER_SOCKET, &byte, 1) != 1)
            break;
    }
    caller_close(&worker->caller);
    free(worker);
    return 0;
}
