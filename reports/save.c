/* Puts a report in its place. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reports/report.h"

typedef struct {
    char target[PATH_MAX], temporary[PATH_MAX]; /* no temporary if it is written in place */
    FILE *file;
} Destination;

static bool is_stream(const char *path) {
    struct stat info;
    return strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/dev/std", 8) == 0 ||
           (!stat(path, &info) && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode));
}

/* Leaves the reason in errno. */
static bool open_destination(const char *path, Destination *d) {
    *d = (Destination){0};
    if (is_stream(path)) {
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

bool report_can_go(const char *path, Error *error) {
    Destination d = {0};
    /* Opening and closing a pipe would tell its reader that the report is over. */
    if (is_stream(path) ? access(path, W_OK) != 0 : !open_destination(path, &d))
        return FAIL(error,
                    "cannot write %s: %s; name a file in a folder that exists and is writable",
                    path, strerror(errno));
    if (d.file) {
        fclose(d.file);
        unlink(d.temporary);
    }
    return true;
}

bool report_save(const char *path, Writer *write, const Run *run, Error *error) {
    Destination d;
    if (!open_destination(path, &d))
        return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    errno = ENOMEM;
    bool whole = write(d.file, run) && !fflush(d.file) && !ferror(d.file);
    int code = errno;
    if (fclose(d.file) || (whole && *d.temporary && rename(d.temporary, d.target))) {
        whole = false;
        code = errno;
    }
    if (!whole && *d.temporary)
        unlink(d.temporary);
    return whole || FAIL(error, "cannot write %s: %s", path, strerror(code));
}
