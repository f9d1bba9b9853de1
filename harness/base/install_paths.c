#include "base/install_paths.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool own_path(char path[PATH_MAX], Error *error) {
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    if (length < 0)
        return FAIL(error, "cannot find this program through /proc/self/exe: %s", strerror(errno));
    path[length] = '\0';
    return true;
}

bool installed_path(const char *name, char path[PATH_MAX], Error *error) {
    static const char *const HOMES[] = {"", "../lib/normcheck/"};
    char program[PATH_MAX];
    if (!own_path(program, error))
        return false;
    for (int i = 0; i < COUNT_OF(HOMES); i++) {
        path[0] = '\0';
        text_append(path, PATH_MAX, "%.*s/%s%s", (int)(strrchr(program, '/') - program), program,
                    HOMES[i], name);
        if (access(path, F_OK) == 0)
            return true;
    }
    return FAIL(error, "%s is missing beside %s; build or install normcheck again", name, program);
}

bool python_path(const char *module, char path[PATH_MAX], Error *error) {
    /* In a Python package the program lies one folder below the modules. */
    return installed_path(short_text("python/normcheck/%s", module).text, path, error) ||
           installed_path(short_text("../%s", module).text, path, error);
}
