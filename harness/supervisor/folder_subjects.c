#include "supervisor/folder_subjects.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "supervisor/compile.h"

enum { MOST_SOURCE_BYTES = 1 << 24 };

bool is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static bool python_file_has(const char *path, const char *words) {
    Pool pool = {0};
    Bytes bytes;
    Error ignored; /* it shows when the file is loaded */
    bool has = is_python_file(path) && !file_is_stream(path) &&
               file_read(path, MOST_SOURCE_BYTES, &pool, &bytes, &ignored) &&
               memmem(bytes.data, bytes.size, words, strlen(words));
    pool_free(&pool);
    return has;
}

bool is_generated_kernel(const char *path) {
    return python_file_has(path, "ModelNew");
}

static bool is_subject(const char *name, const char *path) {
    bool is_task = python_file_has(path, "class Model(") && !is_generated_kernel(path);
    return *name != '.' && *name != '_' && !is_task && !is_folder(path) &&
           (is_source_file(name) || is_python_file(name));
}

bool folder_subjects(const char *folder, Pool *pool, const char ***paths, int *count,
                     Error *error) {
    struct dirent **entries = NULL;
    int found = scandir(folder, &entries, NULL, versionsort);
    if (found < 0)
        return FAIL(error, "cannot read %s: %s", folder, strerror(errno));
    *paths = pool_take(pool, found, sizeof **paths);
    *count = 0;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < found; i++) {
        char path[PATH_MAX];
        SET_TEXT(path, "%s%s%s", folder, slash, entries[i]->d_name);
        if (*paths && is_subject(entries[i]->d_name, path))
            (*paths)[(*count)++] = pool_text(pool, path);
        free(entries[i]);
    }
    free(entries);
    if (pool->exhausted)
        return FAIL(error, "out of memory");
    return *count ||
           FAIL(error, "'%s' is no subject: the folder has no .c, .cpp, .cu or .py kernel", folder);
}
