#include "run/worker.h"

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

#include "run/trial.h"

static void load(Worker *w) {
    Board *board = w->board;
    w->loaded = true;
    board_enter(board, STAGE_LOADING);
    board->unavailable = !library_load(&w->library, &w->source, &board->error);
    if (board->unavailable)
        return;
    if (w->index < 0) {
        board->subject_count = w->library.count;
        memcpy(board->subjects, w->library.subjects, sizeof(Subject) * (size_t)w->library.count);
    } else if (w->index < w->library.count) {
        w->ready = rig_open(&w->rig, &w->library, w->index, board);
    } else {
        board->unavailable = true;
        error_set(&board->error, "the library no longer adds this subject");
    }
}

void worker_serve(Worker *w) {
    if (!w->loaded)
        load(w);
    Board *board = w->board;
    for (int i = 0; w->ready; i++) {
        Order order = board->orders[i];
        board_enter(board, STAGE_CHECKING);
        check_case(&w->rig, &order.c, &order.settings);
        if (board->retire || i + 1 >= MIN(board->order_count, MOST_ORDERS))
            return;
        board_enter(board, STAGE_CHECKING);
        board->earlier[i] = board->result;
        board->result = (Result){0};
        board->direction = FORWARD;
        board->earlier_count = i + 1;
    }
}

static Board *fault_board; /* a signal handler can be given nothing */

/* Notes the address, and lets the signal take its course. */
static void on_fault(int signal, siginfo_t *info, void *context) {
    if (info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR) {
        fault_board->fault_address = (uintptr_t)info->si_addr;
#ifdef __x86_64__
        bool wrote = ((ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & 2;
        fault_board->fault_kind = wrote ? FAULT_WRITE : FAULT_READ;
#else
        (void)context;
        fault_board->fault_kind = FAULT_TOUCH;
#endif
    }
    raise(signal);
}

static void prepare_process(Board *board) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC);
    close(WORKER_BOARD);
    setvbuf(stdout, NULL, _IOLBF, 0); /* so that a subject's last words arrive */
    /* Each case allocates much as the last did, and fresh pages cost more than the arithmetic. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT32_MAX);
    fault_board = board;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
}

int worker_main(const Source *source, const char *index) {
    int64_t number = 0;
    Board *board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_BOARD, 0);
    if (board == MAP_FAILED || !parse_integer(index, &number)) {
        fputs("normcheck: " WORKER_FLAG " is for normcheck's own use\n", stderr);
        return 2;
    }
    prepare_process(board);
    Worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return 3;
    worker->board = board;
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
    rig_close(&worker->rig);
    free(worker);
    return 0;
}
