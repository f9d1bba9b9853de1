#include "supervisor/build_locks.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static bool is_build_lock(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash || strcmp(slash, "/lock") != 0)
        return false;
    char build_file[PATH_MAX];
    SET_TEXT(build_file, "%.*s/build.ninja", (int)(slash - path), path);
    struct stat info;
    return !stat(path, &info) && info.st_size == 0 && !access(build_file, F_OK);
}

void release_build_locks(pid_t worker) {
    glob_t descriptors = {0};
    glob(short_text("/proc/%d/fd/*", (int)worker).text, GLOB_NOSORT, NULL, &descriptors);
    for (size_t i = 0; i < descriptors.gl_pathc; i++) {
        char path[PATH_MAX] = "";
        if (readlink(descriptors.gl_pathv[i], path, sizeof path - 1) > 0 && is_build_lock(path))
            unlink(path);
    }
    globfree(&descriptors);
}
