#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char target[PATH_MAX], temporary[PATH_MAX]; /* no temporary if it is written in place */
    FILE *file;
} Destination;

bool file_is_stream(const char *path) {
    struct stat info;
    return strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/dev/std", 8) == 0 ||
           (!stat(path, &info) && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode));
}

/* Leaves the reason in errno. */
static bool open_destination(const char *path, Destination *d) {
    *d = (Destination){0};
    if (file_is_stream(path)) {
        d->file = fopen(path, "ae");
        return d->file != NULL;
    }
    struct stat info;
    bool exists = !stat(path, &info);
    errno = EISDIR;
    if (exists && (S_ISDIR(info.st_mode) || access(path, W_OK)))
        return false;
    if (!realpath(path, d->target)) /* a link stays a link */
        SET_TEXT(d->target, "%s", path);
    const char *slash = strrchr(d->target, '/');
    SET_TEXT(d->temporary, "%.*s.normcheck-XXXXXX", slash ? (int)(slash + 1 - d->target) : 0,
             d->target);
    int fd = mkstemp(d->temporary);
    if (fd < 0)
        return false;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(fd, exists ? info.st_mode & 0777 : 0666 & ~mask);
    d->file = fdopen(fd, "w");
    if (!d->file) {
        close(fd);
        unlink(d->temporary);
    }
    return d->file != NULL;
}

bool file_can_go(const char *path, Error *error) {
    Destination d = {0};
    /* Opening and closing a pipe would tell its reader that the report is over. */
    if (file_is_stream(path) ? access(path, W_OK) != 0 : !open_destination(path, &d))
        return FAIL(error,
                    "cannot write %s: %s; name a file in a folder that exists and is writable",
                    path, strerror(errno));
    if (d.file) {
        fclose(d.file);
        unlink(d.temporary);
    }
    return true;
}

/* Leaves the reason in errno. */
static bool write_and_close(FILE *file, bool (*write)(FILE *, const void *), const void *what) {
    errno = ENOMEM;
    bool whole = write(file, what) && !fflush(file) && !ferror(file);
    int code = errno;
    if (fclose(file))
        return false;
    errno = code;
    return whole;
}

/* A file that is mounted by itself, as into a container, can be written but not replaced. Its room
 * is taken first, so that a full disk leaves it as it was. Leaves the reason in errno. */
static bool overwrite_mounted(const Destination *d, bool (*write)(FILE *, const void *),
                              const void *what) {
    struct stat draft;
    FILE *file = stat(d->temporary, &draft) ? NULL : fopen(d->target, "r+e");
    if (!file)
        return false;
    errno = posix_fallocate(fileno(file), 0, draft.st_size);
    if (!errno && !ftruncate(fileno(file), draft.st_size))
        return write_and_close(file, write, what);
    int code = errno;
    fclose(file);
    errno = code;
    return false;
}

bool file_save(const char *path, bool (*write)(FILE *, const void *), const void *what,
               Error *error) {
    Destination d;
    if (!open_destination(path, &d))
        return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    bool whole = write_and_close(d.file, write, what);
    if (whole && (!*d.temporary || !rename(d.temporary, d.target)))
        return true;
    whole = whole && errno == EBUSY && overwrite_mounted(&d, write, what);
    int code = errno;
    if (*d.temporary)
        unlink(d.temporary);
    return whole || FAIL(error, "cannot write %s: %s", path, strerror(code));
}

bool file_read(const char *path, size_t most, Pool *pool, Bytes *bytes, Error *error) {
    struct stat info;
    FILE *file = fopen(path, "re");
    if (!file || fstat(fileno(file), &info)) {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
        if (file)
            fclose(file);
        return false;
    }
    char *data = NULL;
    size_t size = 0;
    bool too_large = (size_t)info.st_size > most;
    /* A pipe has no size, so the room doubles until some is left over. */
    for (size_t room = (size_t)info.st_size + 4096; !too_large && !feof(file) && !ferror(file);
         room *= 2) {
        char *larger = pool_take(pool, 1, room);
        if (!larger)
            break;
        data = size ? memcpy(larger, data, size) : larger;
        size += fread(data + size, 1, room - size, file);
        too_large = size > most;
    }
    bool whole = feof(file) && !too_large;
    error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (too_large)
        error_set(error, "%s is larger than the limit of %s MiB", path,
                  count_text((int64_t)(most >> 20)).text);
    fclose(file);
    *bytes = (Bytes){data, size};
    return whole;
}
