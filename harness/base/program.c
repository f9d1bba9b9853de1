#include "base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int command_from(const char *variable, const char *otherwise, Pool *pool, const char **words) {
    const char *chosen = getenv(variable);
    char *rest = pool_text(pool, chosen ? chosen : "");
    int count = 0;
    while (rest && count < MOST_COMMAND_WORDS) {
        const char *word = strsep(&rest, " \t");
        if (*word)
            words[count++] = word;
    }
    if (count == 0)
        words[count++] = otherwise;
    return count;
}

bool program_output(const char *const *words, LongText *output) {
    *output = (LongText){""};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid = 0;
    int code = posix_spawnp(&pid, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char piece[sizeof output->text];
    for (ssize_t got = 0; (got = read(ends[0], piece, sizeof piece)) > 0;)
        APPEND(output->text, "%.*s", (int)got, piece);
    close(ends[0]);
    int status = 0;
    while (!code && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return !code && status == 0;
}
