#include "run/roster.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "run/home.h"

typedef struct {
    const char *prefix; /* a subject's whole name, or how those of a family start */
    const char *file;
    const char *needs; /* to be built */
    bool by_default;
} Builtin;

/* A name belongs to the last row whose prefix it starts with. */
static const Builtin BUILTINS[] = {
    {"cpu", EMBEDDED_LIBRARY, NULL, true},
    {"cuda", "cuda.so", "nvcc", true},
    {"cudnn", "cudnn.so", "nvcc and cuDNN 9", true},
    {"style/", "styles.so", NULL, false},
    {"style/cuda-", "styles-cuda.so", "nvcc", false},
    {"faulty/", "faulty.so", NULL, false},
    {"faulty/cuda-", "faulty-cuda.so", "nvcc", false},
};

static bool append(Roster *roster, const Entry *entry, Error *error) {
    Entry *grown = array_grow(roster->entries, roster->count, &roster->capacity, sizeof *grown);
    if (grown)
        roster->entries = grown;
    if (!grown || roster->pool.exhausted)
        return FAIL(error, "out of memory");
    roster->entries[roster->count++] = *entry;
    return true;
}

static void suggest(const char *name, const Subject *subjects, int count, Error *error) {
    const char *names[MOST_SUBJECTS];
    for (int i = 0; i < count; i++)
        names[i] = subjects[i].name;
    int nearest = nearest_name(name, names, count);
    if (nearest >= 0)
        APPEND(error->text, "did you mean %s? ", names[nearest]);
}

static bool describe_builtin(Roster *roster, const Builtin *builtin, const char **library,
                             Subject **subjects, int *count, Error *error) {
    char path[PATH_MAX] = EMBEDDED_LIBRARY;
    if (*builtin->file) {
        Word name;
        SET_TEXT(name.text, "subjects/%s", builtin->file);
        if (!home_path(name.text, path, error))
            return builtin->needs &&
                   FAIL(error, "it was not built, which needs %s", builtin->needs);
    }
    *library = pool_text(&roster->pool, path);
    return describe_library(path, roster->limits, &roster->pool, subjects, count, error);
}

/* Adds the subject called `name`, or with no name all that the built-in has. */
static bool add_builtin(Roster *roster, const Builtin *builtin, const char *name, Error *error) {
    Entry entry = {.named = name != NULL};
    Subject *subjects = NULL;
    int count = 0;
    if (!describe_builtin(roster, builtin, &entry.target.library, &subjects, &count, error)) {
        SET_TEXT(entry.target.subject.name, "%s%s", name ? name : builtin->prefix,
                 name || builtin->by_default ? "" : "*");
        entry.argument = pool_text(&roster->pool, entry.target.subject.name);
        entry.missing = pool_text(&roster->pool, error->text);
        return append(roster, &entry, error);
    }
    int64_t before = roster->count;
    for (int i = 0; i < count; i++) {
        entry.target.index = i;
        entry.target.subject = subjects[i];
        entry.argument = subjects[i].name;
        if ((!name || strcmp(name, subjects[i].name) == 0) && !append(roster, &entry, error))
            return false;
    }
    if (!name || roster->count > before)
        return true;
    error_set(error, "there is no built-in subject '%s'; ", name);
    suggest(name, subjects, count, error);
    APPEND(error->text, "`normcheck list` names them all");
    return false;
}

static bool add_file(Roster *roster, const char *argument, Error *error) {
    char path[PATH_MAX];
    struct stat info;
    if (stat(argument, &info) || !realpath(argument, path))
        return FAIL(error,
                    "cannot open subject '%s': %s; give a .c, .cpp, .cu, .so or .py file, or a "
                    "built-in from `normcheck list`",
                    argument, strerror(errno));
    if (!S_ISREG(info.st_mode) ||
        !(is_source_file(argument) || is_python_file(path) || strstr(argument, ".so")))
        return FAIL(error, "'%s' is no subject; give a .c, .cpp, .cu, .so or .py file", argument);
    if (is_python_file(path) && roster->limits->in_process)
        return FAIL(error, "a Python subject needs a worker; leave out --in-process");
    if (is_source_file(argument) && !workshop_compile(&roster->workshop, argument, path, error))
        return false;
    Subject *subjects = NULL;
    int count = 0;
    if (!describe_library(path, roster->limits, &roster->pool, &subjects, &count, error))
        return FAIL(error, "cannot load %s: %s", argument, error->text);
    const char *library = pool_text(&roster->pool, path);
    for (int i = 0; i < count; i++)
        if (!append(roster, &(Entry){{library, i, subjects[i]}, argument, true, count > 1, NULL},
                    error))
            return false;
    return true;
}

bool roster_add(Roster *roster, const char *argument, Error *error) {
    for (int64_t i = 0; i < roster->count; i++)
        if (strcmp(roster->entries[i].argument, argument) == 0)
            return true;
    for (int i = COUNT_OF(BUILTINS) - 1; i >= 0 && !strchr(argument, '.'); i--) {
        const Builtin *builtin = &BUILTINS[i];
        size_t length = strlen(builtin->prefix) + builtin->by_default;
        if (strncmp(argument, builtin->prefix, length) == 0)
            return add_builtin(roster, builtin, argument, error);
    }
    return add_file(roster, argument, error);
}

bool roster_add_builtins(Roster *roster, bool all, Error *error) {
    for (int i = 0; i < COUNT_OF(BUILTINS); i++)
        if ((all || BUILTINS[i].by_default) && !add_builtin(roster, &BUILTINS[i], NULL, error))
            return false;
    return true;
}

static bool is_among(const char *name, const char *const *names, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

bool roster_pick(Roster *roster, const char *const *names, int count, Error *error) {
    for (int i = 0; i < count; i++) {
        bool found = false;
        error_set(error, "--subject %s matches no subject; use one of", names[i]);
        for (int64_t j = 0; j < roster->count; j++) {
            const char *name = roster->entries[j].target.subject.name;
            found |= strcmp(name, names[i]) == 0;
            APPEND(error->text, "%s %s", j ? "," : "", name);
        }
        if (!found)
            return false;
    }
    int64_t kept = 0;
    for (int64_t j = 0; j < roster->count; j++) {
        Entry entry = roster->entries[j];
        entry.named |= count > 0;
        if (!count || is_among(entry.target.subject.name, names, count))
            roster->entries[kept++] = entry;
    }
    roster->count = kept;
    return true;
}

void roster_free(Roster *roster) {
    workshop_close(&roster->workshop);
    pool_free(&roster->pool);
    free(roster->entries);
    roster->entries = NULL;
    roster->count = roster->capacity = 0;
}
