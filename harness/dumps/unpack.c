#include "dumps/unpack.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install_paths.h"
#include "base/pool.h"

bool is_archive(const char *path) {
    static const char *const ENDINGS[] = {".npz", ".safetensors", ".pt", ".pth"};
    const char *ending = strrchr(path, '.');
    for (int i = 0; ending && i < COUNT_OF(ENDINGS); i++)
        if (strcasecmp(ending, ENDINGS[i]) == 0)
            return true;
    return false;
}

static bool run_to_end(const char **words, const char *archive, Error *error) {
    pid_t pid = 0;
    int code = posix_spawnp(&pid, words[0], NULL, NULL, (char **)words, environ);
    if (code)
        return FAIL(error, "cannot run %s to read %s: %s; name a Python with --python", words[0],
                    archive, strerror(code));
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0 || FAIL(error, "%s stopped while it read %s", words[0], archive);
}

bool unpack_archives(const char *python, const char *const *archives, int count, const char *folder,
                     Error *error) {
    enum { OWN_WORDS = 3, LONGEST_COMPLAINT = 1 << 12 };
    char script[PATH_MAX];
    char complaint[PATH_MAX];
    if (!python_path("_unpack.py", script, error))
        return false;
    Pool pool = {0};
    const char **words = pool_zeros(&pool, OWN_WORDS + count + 1, sizeof *words);
    if (!words)
        return FAIL(error, "out of memory");
    memcpy(words, (const char *[]){python, script, folder}, OWN_WORDS * sizeof *words);
    memcpy(words + OWN_WORDS, archives, count * sizeof *words);
    bool unpacked = run_to_end(words, archives[0], error);
    SET_TEXT(complaint, "%s/complaint", folder);
    Bytes text;
    if (!unpacked && access(complaint, F_OK) == 0 &&
        file_read(complaint, LONGEST_COMPLAINT, &pool, &text, error))
        error_set(error, "%.*s", (int)text.size, text.data);
    pool_free(&pool);
    return unpacked;
}
