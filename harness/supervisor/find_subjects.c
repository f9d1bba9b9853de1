#include "supervisor/find_subjects.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/install_paths.h"
#include "base/parse.h"
#include "supervisor/list_subjects.h"

typedef struct {
    const char *prefix; /* a subject's whole name, or how those of a family start */
    const char *file;
    const char *needs; /* to be built */
    bool by_default;
    bool has_emulated_twin; /* of the same name, in subjects/emulated */
} Builtin;

/* A name belongs to the last row whose prefix it starts with. */
static const Builtin BUILTINS[] = {
    {"cpu", EMBEDDED_LIBRARY, NULL, true, false},
    {"cuda", "cuda.so", "nvcc", true, true},
    {"cudnn", "cudnn.so", "nvcc and cuDNN 9", true, false},
    {"cudnn/", "cudnn.so", "nvcc and cuDNN 9", false, false},
    {"style/", "styles.so", NULL, false, false},
    {"style/cuda-", "styles-cuda.so", "nvcc", false, true},
    {"faulty/", "faulty.so", NULL, false, false},
    {"faulty/cuda-", "faulty-cuda.so", "nvcc", false, true},
};

static const Builtin *builtin_of(const char *name) {
    for (int i = COUNT_OF(BUILTINS) - 1; i >= 0 && !strpbrk(name, ".:"); i--)
        if (strncmp(name, BUILTINS[i].prefix,
                    strlen(BUILTINS[i].prefix) + BUILTINS[i].by_default) == 0)
            return &BUILTINS[i];
    return NULL;
}

bool is_builtin_name(const char *name) {
    return builtin_of(name) != NULL;
}

static bool append(SubjectList *subjects, const SubjectEntry *entry, Error *error) {
    SubjectEntry *grown =
        array_grow(subjects->entries, subjects->count, &subjects->capacity, sizeof *grown);
    if (grown)
        subjects->entries = grown;
    if (!grown || subjects->pool.exhausted)
        return FAIL(error, "out of memory");
    SubjectEntry *added = &subjects->entries[subjects->count++];
    *added = *entry;
    if (subjects->emulates && subject_needs_gpu(&entry->target.subject))
        added->missing = "it cannot be emulated, which takes kernels from their .cu source";
    return true;
}

static void suggest(const char *name, const Subject *listed, int count, Error *error) {
    const char *names[MOST_SUBJECTS];
    for (int i = 0; i < count; i++)
        names[i] = listed[i].name;
    int nearest = nearest_name(name, names, count);
    if (nearest >= 0)
        APPEND(error->text, "did you mean %s? ", names[nearest]);
}

static bool describe_builtin(SubjectList *subjects, const Builtin *builtin, bool emulates,
                             const char **library, Subject **listed, int *count, Error *error) {
    char path[PATH_MAX] = EMBEDDED_LIBRARY;
    if (*builtin->file) {
        Text name =
            short_text("subjects/%s%s", emulates && builtin->has_emulated_twin ? "emulated/" : "",
                       builtin->file);
        if (!installed_path(name.text, path, error))
            return builtin->needs &&
                   FAIL(error, "it was not built, which needs %s", builtin->needs);
    }
    *library = pool_text(&subjects->pool, path);
    return list_subjects(path, subjects->limits, &subjects->pool, listed, count, error);
}

/* Adds the subject called `name`, or with no name all that the built-in has. */
static bool add_builtin(SubjectList *subjects, const Builtin *builtin, const char *name,
                        Error *error) {
    SubjectEntry entry = {.named = name != NULL};
    Subject *listed = NULL;
    int count = 0;
    if (!describe_builtin(subjects, builtin, subjects->emulates, &entry.target.library, &listed,
                          &count, error)) {
        SET_TEXT(entry.target.subject.name, "%s%s", name ? name : builtin->prefix,
                 name || builtin->by_default ? "" : "*");
        entry.argument = pool_text(&subjects->pool, entry.target.subject.name);
        entry.missing = pool_text(&subjects->pool, error->text);
        return append(subjects, &entry, error);
    }
    int64_t before = subjects->count;
    for (int i = 0; i < count; i++) {
        entry.target.index = i;
        entry.target.subject = listed[i];
        entry.argument = listed[i].name;
        bool is_wanted =
            name ? strcmp(name, listed[i].name) == 0 : builtin_of(listed[i].name) == builtin;
        if (is_wanted && !append(subjects, &entry, error))
            return false;
    }
    if (!name || subjects->count > before)
        return true;
    error_set(error, "there is no built-in subject '%s'; ", name);
    suggest(name, listed, count, error);
    APPEND(error->text, "`normcheck list` names them all");
    return false;
}

static bool find_file(const char *file, char path[PATH_MAX], Error *error) {
    struct stat info;
    if (stat(file, &info) || !realpath(file, path))
        return FAIL(error,
                    "cannot open subject '%s': %s; give a .c, .cpp, .cu, .so or .py file, "
                    "file.py:Name, module:Name, or a built-in from `normcheck list`",
                    file, strerror(errno));
    if (!S_ISREG(info.st_mode) ||
        !(is_source_file(file) || is_python_file(path) || strstr(file, ".so")))
        return FAIL(error, "'%s' is no subject; give a .c, .cpp, .cu, .so or .py file", file);
    return true;
}

/* A file gets its whole path. A module is left for Python to find. */
static bool find_library(const char *argument, char path[PATH_MAX], Error *error) {
    const char *name = python_name_in(argument);
    if (!name)
        return find_file(argument, path, error);
    char place[PATH_MAX];
    SET_TEXT(place, "%.*s", (int)(name - 1 - argument), argument);
    memcpy(path, place, PATH_MAX);
    if (is_source_file(place))
        return FAIL(error, "a name after a colon is for Python; write %s --subject %s", place,
                    name);
    if ((is_python_file(place) || strchr(place, '/')) && !find_file(place, path, error))
        return false;
    text_append(path, PATH_MAX, ":%s", name);
    return true;
}

/* A call that the emulator lacks is no mistake in the file, which is then only not checked. */
static bool add_if_beyond_emulator(SubjectList *subjects, const char *argument, Error *error) {
    static const char UNDEFINED[] = "undefined symbol: ";
    const char *found = strstr(error->text, UNDEFINED);
    const char *symbol = found ? found + sizeof UNDEFINED - 1 : "";
    if (!subjects->emulates || (strncmp(symbol, "cu", 2) != 0 && strncmp(symbol, "__cu", 4) != 0))
        return false;
    SubjectEntry entry = {.argument = argument, .named = true};
    SET_TEXT(entry.target.subject.name, "%s", argument);
    entry.missing = pool_text(
        &subjects->pool,
        short_text("the emulator lacks %s", strstr(symbol, "LinkedBinary") ? "-rdc" : symbol).text);
    return append(subjects, &entry, error);
}

static bool add_file(SubjectList *subjects, const char *argument, Error *error) {
    char path[PATH_MAX];
    if (!find_library(argument, path, error))
        return false;
    if (is_python_subject(path) && subjects->limits->in_process)
        return FAIL(error, "a Python subject needs a worker; leave out --in-process");
    if (is_source_file(argument) &&
        !compile_subject(&subjects->build_dir, argument, subjects->emulates, path, error))
        return false;
    Subject *listed = NULL;
    int count = 0;
    if (!list_subjects(path, subjects->limits, &subjects->pool, &listed, &count, error))
        return add_if_beyond_emulator(subjects, argument, error) ||
               FAIL(error, "cannot load %s: %s", argument, error->text);
    const char *library = pool_text(&subjects->pool, path);
    if (is_inferred(&listed->inferred) && !python_name_in(argument)) /* each is a ModelNew */
        SET_TEXT(listed->name, "%s", argument);
    for (int i = 0; i < count; i++)
        if (!append(subjects,
                    &(SubjectEntry){{library, i, listed[i]}, argument, true, count > 1, NULL},
                    error))
            return false;
    return true;
}

bool subjects_add(SubjectList *subjects, const char *argument, Error *error) {
    for (int64_t i = 0; i < subjects->count; i++)
        if (strcmp(subjects->entries[i].argument, argument) == 0)
            return true;
    const Builtin *builtin = builtin_of(argument);
    if (builtin)
        return add_builtin(subjects, builtin, argument, error);
    return add_file(subjects, argument, error);
}

bool subjects_add_or_skip(SubjectList *subjects, const char *argument, Error *error) {
    if (subjects_add(subjects, argument, error))
        return true;
    if (*subjects->limits->interrupted)
        return false;
    SubjectEntry entry = {.argument = argument, .named = true};
    SET_TEXT(entry.target.subject.name, "%s", argument);
    entry.missing = pool_text(&subjects->pool, error->text);
    return append(subjects, &entry, error);
}

bool subjects_add_builtins(SubjectList *subjects, bool all, Error *error) {
    for (int i = 0; i < COUNT_OF(BUILTINS); i++)
        if ((all || BUILTINS[i].by_default) && !add_builtin(subjects, &BUILTINS[i], NULL, error))
            return false;
    return true;
}

bool subjects_find_emulated_twin(SubjectList *subjects, const SubjectEntry *entry, Target *twin) {
    const Builtin *builtin = builtin_of(entry->argument);
    Subject *listed = NULL;
    int count = 0;
    char path[PATH_MAX];
    Error ignored;
    *twin = entry->target;
    if (builtin) {
        describe_builtin(subjects, builtin, true, &twin->library, &listed, &count, &ignored);
    } else if (is_source_file(entry->argument) &&
               compile_subject(&subjects->build_dir, entry->argument, true, path, &ignored)) {
        twin->library = pool_text(&subjects->pool, path);
        list_subjects(path, subjects->limits, &subjects->pool, &listed, &count, &ignored);
    }
    if (!listed || twin->index >= count || !twin->library)
        return false;
    twin->subject.emulated_architecture = listed[twin->index].emulated_architecture;
    return subject_is_emulated(&twin->subject);
}

static bool is_among(const char *name, const char *const *names, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

bool subjects_pick(SubjectList *subjects, const char *const *names, int count, Error *error) {
    for (int i = 0; i < count; i++) {
        bool found = false;
        error_set(error, "--subject %s matches no subject; use one of", names[i]);
        for (int64_t j = 0; j < subjects->count; j++) {
            const char *name = subjects->entries[j].target.subject.name;
            found |= strcmp(name, names[i]) == 0;
            APPEND(error->text, "%s %s", j ? "," : "", name);
        }
        if (!found)
            return false;
    }
    int64_t kept = 0;
    for (int64_t j = 0; j < subjects->count; j++) {
        SubjectEntry entry = subjects->entries[j];
        entry.named |= count > 0;
        if (!count || is_among(entry.target.subject.name, names, count))
            subjects->entries[kept++] = entry;
    }
    subjects->count = kept;
    return true;
}

void subjects_free(SubjectList *subjects) {
    build_dir_remove(&subjects->build_dir);
    pool_free(&subjects->pool);
    free(subjects->entries);
    subjects->entries = NULL;
    subjects->count = subjects->capacity = 0;
}
