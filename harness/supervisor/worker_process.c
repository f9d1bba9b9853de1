#include "supervisor/worker_process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/install_paths.h"
#include "supervisor/build_locks.h"
#include "supervisor/compile.h"
#include "worker/main_loop.h"

static void close_once(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Returns 0 or an error number. */
static int spawn(pid_t *pid, char *const *arguments, int socket, int output, int shared) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET);
    posix_spawn_file_actions_adddup2(&actions, shared, WORKER_SHARED_STATE);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* In a group of its own, Ctrl-C misses it, and one kill reaches all that it starts. */
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    int code = posix_spawnp(pid, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

/* Moves a descriptor that would be overwritten while the child's are put in place. */
static int out_of_the_way(int fd) {
    if (fd != WORKER_SOCKET && fd != WORKER_SHARED_STATE)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, WORKER_SHARED_STATE + 1);
    close(fd);
    return moved;
}

static bool start(Process *process, char *const *arguments, Error *error) {
    int sockets[2] = {-1, -1};
    int pipes[2] = {-1, -1};
    int shared = out_of_the_way(memfd_create("normcheck-shared", MFD_CLOEXEC));
    void *mapped = MAP_FAILED;
    if (shared >= 0 && !ftruncate(shared, sizeof(SharedState)) && !pipe2(pipes, O_CLOEXEC) &&
        !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        mapped = mmap(NULL, sizeof(SharedState), PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    int code = mapped == MAP_FAILED ? errno
                                    : spawn(&process->pid, arguments, sockets[1], pipes[1], shared);
    process->shared = mapped == MAP_FAILED ? NULL : mapped;
    process->socket = sockets[0];
    process->output = pipes[0];
    close_once(&sockets[1]);
    close_once(&pipes[1]);
    close_once(&shared);
    if (code || !process->shared) {
        process->pid = 0;
        process_free(process);
        return FAIL(error, "cannot start %s: %s; %s", arguments[0], strerror(code),
                    code == ENOENT || code == EACCES ? "name a Python with --python"
                                                     : "try fewer --jobs");
    }
    fcntl(process->output, F_SETFL, O_NONBLOCK);
    return true;
}

static bool start_python(Process *process, const Target *target, const char *index,
                         const Python *python, Error *error) {
    char script[PATH_MAX];
    char core[PATH_MAX];
    if (!installed_path("libnormcheck.so", core, error) || !python_path("_boot.py", script, error))
        return false;
    const char *own[] = {python_program(python),
                         script,
                         core,
                         target->library,
                         index,
                         target->subject.framework,
                         target->subject.inferred.declaration};
    const char **words =
        calloc((size_t)COUNT_OF(own) + (size_t)python->hint_count + 1, sizeof *words);
    if (!words)
        return FAIL(error, "out of memory");
    memcpy(words, own, sizeof own);
    for (int i = 0; i < python->hint_count; i++)
        words[COUNT_OF(own) + i] = python->hints[i];
    bool started = start(process, (char **)words, error);
    free(words);
    return started;
}

bool process_start(Process *process, const Target *target, const Python *python, Error *error) {
    char program[PATH_MAX];
    Text index = short_text("%d", target->index);
    *process = (Process){.socket = -1, .output = -1};
    /* Workers share the cores, where OpenMP threads that spin would starve each other. */
    setenv("OMP_WAIT_POLICY", "passive", 0);
    if (is_python_subject(target->library))
        return start_python(process, target, index.text, python, error);
    return own_path(program, error) &&
           start(process,
                 (char *[]){program, WORKER_FLAG, (char *)target->library, index.text, NULL},
                 error);
}

void process_ask(Process *process) {
    process->printed[0] = '\0';
    process->shared->since = seconds_now();
    send(process->socket, "", 1, MSG_NOSIGNAL); /* if it is gone, process_check finds out */
}

/* Reads a bounded amount, so that a flood cannot keep the supervisor from its clock. */
static void drain(Process *process) {
    char text[1 << 16];
    for (int round = 0; round < 16 && process->output >= 0; round++) {
        size_t kept = strnlen(process->printed, sizeof process->printed);
        memcpy(text, process->printed, kept);
        ssize_t got = read(process->output, text + kept, sizeof text - kept);
        if (got == 0)
            close_once(&process->output);
        if (got <= 0)
            return;
        size_t length = MIN(kept + (size_t)got, sizeof process->printed - 1);
        const char *tail = text + kept + got - length;
        for (size_t i = 0; i < length; i++)
            process->printed[i] = (char)(tail[i] ? tail[i] : ' ');
        process->printed[length] = '\0';
    }
}

/* Leaves it unreaped, so that its process group cannot become someone else's. */
static bool has_ended(const Process *process) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

Progress process_check(Process *process, double call_limit, double own_limit) {
    char byte = 0;
    ssize_t got = recv(process->socket, &byte, 1, MSG_DONTWAIT);
    bool hung_up = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
    drain(process);
    if (got == 1)
        return ANSWERED;
    if (hung_up || has_ended(process)) /* a child of the subject's may be holding the socket */
        return DIED;
    Phase phase = process->shared->phase;
    double limit = phase_is_in_subject(phase) ? call_limit : own_limit;
    return seconds_now() - process->shared->since > limit && process->shared->phase == phase
               ? TIMED_OUT
               : STILL_WORKING;
}

void process_wait(Process *const *processes, int count) {
    struct pollfd fds[2 * MOST_PROCESSES];
    nfds_t used = 0;
    for (int i = 0; i < count; i++) {
        fds[used++] = (struct pollfd){processes[i]->socket, POLLIN, 0};
        fds[used++] = (struct pollfd){processes[i]->output, POLLIN, 0};
    }
    poll(fds, used, 50);
}

void process_dismiss(Process *process) {
    if (process->pid)
        shutdown(process->socket, SHUT_WR);
}

int process_end(Process *process, double deadline) {
    int status = 0;
    if (!process->pid)
        return status;
    while (!has_ended(process) && seconds_now() < deadline) {
        drain(process);
        usleep(200);
    }
    if (!has_ended(process)) {
        kill(process->pid, SIGSTOP);
        release_build_locks(process->pid);
    }
    kill(-process->pid, SIGKILL);
    kill(process->pid, SIGKILL); /* it may have left its group */
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR) {
    }
    drain(process);
    process->pid = 0;
    return status;
}

void process_free(Process *process) {
    process_end(process, 0);
    close_once(&process->socket);
    close_once(&process->output);
    if (process->shared)
        munmap(process->shared, sizeof(SharedState));
    process->shared = NULL;
}
