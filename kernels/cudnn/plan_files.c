/* A file has the key, a hash of the text, and the text. Its name is a hash of the key. */
#include "cudnn/plan_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough for a few runs of `quick`, in about 250 MB. */
enum { MOST_FILES = 4096 };

/* Nothing else in the folder is ever removed. */
static const char PREFIX[] = "normcheck-plan-";

/* FNV-1a */
static uint64_t hash_of(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

static bool join(char path[PATH_MAX], const char *first, const char *second) {
    return snprintf(path, PATH_MAX, "%s%s", first, second) < PATH_MAX;
}

static bool path_of(const PlanFiles *files, PlanKey key, char path[PATH_MAX]) {
    uint64_t hash = hash_of(key.bytes, key.size);
    return snprintf(path, PATH_MAX, "%s/%s%016" PRIx64, files->folder, PREFIX, hash) < PATH_MAX;
}

bool plan_files_find(PlanFiles *files) {
    const char *chosen = getenv("NORMCHECK_CUDNN_PLANS");
    const char *caches = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    files->most = MOST_FILES;
    if (chosen)
        return *chosen && join(files->folder, chosen, "");
    if (caches && *caches == '/')
        return join(files->folder, caches, "/normcheck/cudnn-plans");
    return home && *home && join(files->folder, home, "/.cache/normcheck/cudnn-plans");
}

static char *read_text(FILE *file, PlanKey key) {
    for (size_t i = 0; i < key.size; i++)
        if (getc(file) != ((const unsigned char *)key.bytes)[i])
            return NULL;
    uint64_t hash = 0;
    if (fread(&hash, sizeof hash, 1, file) != 1)
        return NULL;
    char *text = NULL;
    size_t room = 0;
    ssize_t length = getdelim(&text, &room, '\0', file);
    if (length > 0 && hash_of(text, (size_t)length) == hash)
        return text;
    free(text);
    return NULL;
}

char *plan_files_read(const PlanFiles *files, PlanKey key) {
    char path[PATH_MAX];
    FILE *file = path_of(files, key, path) ? fopen(path, "rb") : NULL;
    if (!file)
        return NULL;
    char *text = read_text(file, key);
    if (text)
        futimens(fileno(file), NULL);
    fclose(file);
    return text;
}

static void make_folders(const char *path) {
    char above[PATH_MAX];
    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        snprintf(above, sizeof above, "%.*s", (int)(end - path), path);
        mkdir(above, S_IRWXU);
    }
}

typedef struct {
    const char *name;
    time_t used;
} Entry;

static int is_ours(const struct dirent *entry) {
    return strncmp(entry->d_name, PREFIX, strlen(PREFIX)) == 0;
}

static int by_use(const void *a, const void *b) {
    time_t first = ((const Entry *)a)->used;
    time_t second = ((const Entry *)b)->used;
    return (first > second) - (first < second);
}

static void remove_least_used(int folder, struct dirent **found, size_t count, size_t excess) {
    Entry *entries = calloc(count, sizeof *entries);
    if (!entries)
        return;
    for (size_t i = 0; i < count; i++) {
        struct stat about = {0}; /* one that another process has just removed counts as oldest */
        fstatat(folder, found[i]->d_name, &about, 0);
        entries[i] = (Entry){found[i]->d_name, about.st_mtime};
    }
    qsort(entries, count, sizeof *entries, by_use);
    for (size_t i = 0; i < excess; i++)
        unlinkat(folder, entries[i].name, 0);
    free(entries);
}

static void keep_within_limit(const PlanFiles *files) {
    int folder = open(files->folder, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return;
    struct dirent **found = NULL;
    int count = scandir(files->folder, &found, is_ours, NULL);
    if (count > 0 && (size_t)count > files->most)
        remove_least_used(folder, found, (size_t)count, (size_t)count - files->most);
    for (int i = 0; i < count; i++)
        free(found[i]);
    free(found);
    close(folder);
}

/* It takes its name only once it is whole, so that no other process reads a part of it. */
void plan_files_write(const PlanFiles *files, PlanKey key, const char *text) {
    char path[PATH_MAX];
    char draft[PATH_MAX];
    if (!path_of(files, key, path) || !join(draft, path, ".XXXXXX"))
        return;
    make_folders(path);
    int file = mkstemp(draft);
    if (file < 0)
        return;
    size_t length = strlen(text);
    uint64_t hash = hash_of(text, length);
    bool is_whole = write(file, key.bytes, key.size) == (ssize_t)key.size &&
                    write(file, &hash, sizeof hash) == (ssize_t)sizeof hash &&
                    write(file, text, length) == (ssize_t)length;
    if (close(file) != 0 || !is_whole || rename(draft, path) != 0)
        unlink(draft);
    keep_within_limit(files);
}
