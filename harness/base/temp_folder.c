#include "base/temp_folder.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool temp_folder_make(char path[PATH_MAX], Error *error) {
    const char *parent = getenv("TMPDIR");
    path[0] = '\0';
    text_append(path, PATH_MAX, "%s/normcheck-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(path))
        return true;
    error_set(error, "cannot make %s: %s; set TMPDIR to a writable folder", path, strerror(errno));
    path[0] = '\0';
    return false;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *where) {
    (void)info, (void)kind, (void)where;
    remove(path);
    return 0;
}

void temp_folder_remove(char path[PATH_MAX]) {
    if (*path)
        nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    path[0] = '\0';
}
