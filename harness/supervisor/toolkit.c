#include "supervisor/toolkit.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_on_path(const char *program, Pool *pool) {
    const char *folders = getenv("PATH");
    for (char *rest = pool_text(pool, folders ? folders : ""); rest;) {
        char path[PATH_MAX];
        SET_TEXT(path, "%s/%s", strsep(&rest, ":"), program);
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

int nvcc_command(Pool *pool, const char **words) {
    const char *home = getenv("CUDA_HOME"); /* toolkits are often not on PATH */
    char path[PATH_MAX];
    SET_TEXT(path, "%s/bin/nvcc", home ? home : "/usr/local/cuda");
    const char *at_home =
        is_on_path("nvcc", pool) || access(path, X_OK) != 0 ? NULL : pool_text(pool, path);
    return command_from("NVCC", at_home ? at_home : "nvcc", pool, words);
}

bool nvcc_output(const char *flag, LongText *output) {
    Pool pool = {0};
    const char *words[MOST_COMMAND_WORDS + 2] = {0};
    words[nvcc_command(&pool, words)] = flag;
    bool ran = program_output(words, output);
    pool_free(&pool);
    return ran;
}

bool nvcc_takes_line_info(void) {
    LongText version;
    return !nvcc_output("--version", &version) ||
           !(strstr(version.text, "release 12.0,") || strstr(version.text, "release 12.1,"));
}

int nvcc_architecture_for(int gpu) {
    static const char PREFIX[] = "compute_";
    LongText listed;
    if (!nvcc_output("--list-gpu-arch", &listed))
        return gpu;
    int best = 0;
    for (const char *at = strstr(listed.text, PREFIX); at; at = strstr(at + 1, PREFIX)) {
        int architecture = (int)strtol(at + strlen(PREFIX), NULL, 10);
        if (architecture <= gpu)
            best = MAX(best, architecture);
    }
    return best;
}
