#include "supervisor/compile.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/pool.h"
#include "base/temp_folder.h"
#include "device/gpu_survey.h"
#include "supervisor/emulated_runtime.h"
#include "supervisor/toolkit.h"

EMBED_FILE(PUBLIC_HEADER, "harness/include/normcheck.h");

#define RUNTIME_FOLDER "emulated-runtime"

const char *public_header(void) {
    return PUBLIC_HEADER;
}

typedef struct {
    const char *endings[3], *variable, *program, *flags[4];
} Language;

/* In rising order: a mix of sources takes the last compiler that any of them needs. */
static const Language LANGUAGES[] = {
    {{".c"}, "CC", "cc", {"-fPIC"}},
    {{".cpp", ".cc", ".cxx"}, "CXX", "c++", {"-fPIC"}},
    {{".cu"}, "NVCC", "nvcc", {"-Xcompiler=-fPIC", "-std=c++17"}},
};
static const Language *const CUDA = &LANGUAGES[2];

static const Language *language_of(const char *path) {
    const char *ending = strrchr(path, '.');
    for (int i = 0; ending && i < COUNT_OF(LANGUAGES); i++)
        for (int j = 0; j < COUNT_OF(LANGUAGES[i].endings) && LANGUAGES[i].endings[j]; j++)
            if (strcmp(ending, LANGUAGES[i].endings[j]) == 0)
                return &LANGUAGES[i];
    return NULL;
}

bool is_source_file(const char *path) {
    return language_of(path) != NULL;
}

const char *python_name_in(const char *subject) {
    const char *colon = strrchr(subject, ':');
    if (!colon || colon == subject || strchr(colon, '/') || access(subject, F_OK) == 0)
        return NULL;
    return colon + 1;
}

bool is_python_file(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && strcmp(ending, ".py") == 0;
}

bool is_python_subject(const char *subject) {
    return python_name_in(subject) || is_python_file(subject);
}

static bool write_carried(const BuildDir *build, CarriedFile carried, Error *error) {
    char path[PATH_MAX];
    SET_TEXT(path, "%s/%s", build->folder, carried.name);
    FILE *file = fopen(path, "we");
    bool written = file && fputs(carried.text, file) >= 0;
    return (file && !fclose(file) && written) ||
           FAIL(error, "cannot write %s: %s; set TMPDIR to a writable folder", path,
                strerror(errno));
}

/* The stand-in's files get a folder of their own, where they cannot hide a user's headers. */
static bool open_folder(BuildDir *build, Error *error) {
    if (!temp_folder_make(build->folder, error) ||
        !write_carried(build, (CarriedFile){"normcheck.h", public_header()}, error))
        return false;
    char path[PATH_MAX];
    SET_TEXT(path, "%s/" RUNTIME_FOLDER, build->folder);
    mkdir(path, S_IRWXU);
    for (const CarriedFile *file = EMULATED_RUNTIME; file->name; file++) {
        Text name = short_text(RUNTIME_FOLDER "/%s", file->name);
        if (!write_carried(build, (CarriedFile){name.text, file->text}, error))
            return false;
    }
    return true;
}

static bool has_flag(const BuildDir *build, const char *prefix) {
    for (int i = 0; i < build->extra_count; i++)
        if (strncmp(build->extra[i], prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

static int spawn_compiler(const char **words, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int code = posix_spawnp(pid, words[0], &actions, &attributes, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static bool run_compiler(const BuildDir *build, const Language *language, const char **words,
                         const char *source, Error *error) {
    pid_t pid = 0;
    int code = spawn_compiler(words, &pid);
    if (code)
        return FAIL(error, "cannot run %s to compile %s: %s; install it, or name another in %s",
                    words[0], source, strerror(code), language->variable);
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (*build->interrupted)
            kill(-pid, SIGTERM);
        usleep(2000);
    }
    return status == 0 ||
           FAIL(error, "%s did not compile; the messages above are %s's", source, words[0]);
}

/* Returns how many words were added. */
static int add_cuda_flags(const BuildDir *build, bool emulates, Pool *pool, const char **words) {
    bool has_arch = has_flag(build, "-arch") || has_flag(build, "-gencode") ||
                    has_flag(build, "--gpu-arch") || has_flag(build, "--generate-code");
    int count = 0;
    if (emulates || nvcc_takes_line_info())
        words[count++] = "-lineinfo";
    if (!has_arch && emulates)
        words[count++] = "-arch=compute_80";
    /* Unlike -arch=native, this embeds PTX too, and works on a GPU that is newer than nvcc. */
    int architecture =
        !has_arch && !emulates && has_gpu() ? nvcc_architecture_for(gpu_architecture()) : 0;
    if (architecture)
        words[count++] = pool_text(pool, short_text("-arch=sm_%d", architecture).text);
    if (!emulates)
        return count;
    char runtime[PATH_MAX];
    SET_TEXT(runtime, "%s/" RUNTIME_FOLDER "/%s", build->folder, EMULATED_RUNTIME[0].name);
    words[count++] = "-no-compress";
    words[count++] = "-cudart=none";
    words[count++] = pool_text(pool, runtime);
    return count;
}

bool compile_subject(BuildDir *build, const char *source, bool emulates, char library[PATH_MAX],
                     Error *error) {
    enum { OWN_WORDS = 20 };
    if (!*build->folder && !open_folder(build, error))
        return false;
    const Language *language = language_of(source);
    for (int i = 0; i < build->extra_count; i++)
        if (build->extra[i][0] != '-' && language_of(build->extra[i]))
            language = MAX(language, language_of(build->extra[i]));
    Pool pool = {0};
    const char **words =
        pool_zeros(&pool, MOST_COMMAND_WORDS + OWN_WORDS + build->extra_count, sizeof *words);
    if (!words)
        return FAIL(error, "out of memory");
    char path[PATH_MAX];
    SET_TEXT(path, "%s%s", *source == '-' || *source == '@' ? "./" : "", source);
    library[0] = '\0';
    text_append(library, PATH_MAX, "%s/subject%d.so", build->folder, ++build->built);

    int count = language == CUDA
                    ? nvcc_command(&pool, words)
                    : command_from(language->variable, language->program, &pool, words);
    const char *own[] = {"-shared", "-g", "-I", build->folder, "-o", library, path};
    for (int i = 0; i < COUNT_OF(own); i++)
        words[count++] = own[i];
    if (!has_flag(build, "-O"))
        words[count++] = "-O2";
    for (const char *const *flag = language->flags; *flag; flag++)
        if (strncmp(*flag, "-std", 4) != 0 ||
            !(has_flag(build, "-std") || has_flag(build, "--std")))
            words[count++] = *flag;
    if (language == CUDA)
        count += add_cuda_flags(build, emulates, &pool, words + count);
    for (int i = 0; i < build->extra_count; i++)
        words[count++] = build->extra[i];
    words[count] = "-lm";
    bool built = run_compiler(build, language, words, source, error);
    pool_free(&pool);
    return built;
}

void build_dir_remove(BuildDir *build) {
    temp_folder_remove(build->folder);
}
