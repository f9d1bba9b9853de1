#include "cli/report_files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/version.h"
#include "supervisor/compile.h"

bool is_stdout(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static bool same_file(const char *a, const char *b) {
    struct stat one;
    struct stat other;
    if (stat(a, &one) || stat(b, &other))
        return strcmp(a, b) == 0;
    return S_ISREG(one.st_mode) && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool check_destination(const Options *o, int format, Error *error) {
    const char *path = o->reports[format];
    const char *flag = FORMATS[format].flag;
    for (int i = 0; i < format; i++)
        if (o->reports[i] &&
            (is_stdout(path) ? is_stdout(o->reports[i]) : same_file(path, o->reports[i])))
            return FAIL(error, "--%s and --%s both go to %s; give each its own file",
                        FORMATS[i].flag, flag, path);
    if (is_stdout(path))
        return true;
    if (o->baseline && same_file(path, o->baseline))
        return FAIL(error, "--%s would write over the baseline; give it its own file", flag);
    /* As in `normcheck run --tap kernel.cu`, where the report's name was forgotten. */
    bool is_subject = is_source_file(path) || is_python_file(path) ||
                      (o->suite_name && same_file(path, o->suite_name));
    for (int i = 0; i < o->operand_count; i++)
        is_subject |= same_file(path, o->operands[i]) && access(path, F_OK) == 0;
    const char *ending = strrchr(path, '.');
    if (is_subject || (ending && strcmp(ending, ".so") == 0))
        return FAIL(
            error,
            "--%s %s would write over a kernel or another input; name a file for the report, or -",
            flag, path);
    return file_can_go(path, error);
}

bool reports_can_go(const Options *o, Error *error) {
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (o->reports[i] && !check_destination(o, i, error))
            return false;
    return true;
}

typedef struct {
    Writer *write;
    const Run *run;
} Report;

static bool write_report(FILE *file, const void *what) {
    const Report *report = what;
    return report->write(file, report->run);
}

static bool save_one(const char *path, int format, const Run *run, Error *error) {
    if (file_save(path, write_report, &(Report){FORMATS[format].write, run}, error))
        return true;
    if (!file_is_stream(path))
        unlink(path);
    return false;
}

bool reports_save(const Options *o, const Run *run, bool streams, Error *error) {
    bool written = true;
    for (int i = 0; i < FORMAT_COUNT; i++) {
        const char *path = o->reports[i];
        if (path && !is_stdout(path) && file_is_stream(path) == streams)
            written &= save_one(path, i, run, error);
    }
    return written;
}

void reports_void(const Options *o, const char *why, bool refused) {
    Run empty = {.seed = o->seed,
                 .edition = o->edition ? o->edition : NEWEST_EDITION,
                 .version = NORMCHECK_VERSION,
                 .suite = o->suite_name ? o->suite_name : "none",
                 .missing = why,
                 .refused = refused};
    Error ignored;
    for (int i = 0; i < FORMAT_COUNT; i++) {
        const char *path = o->reports[i];
        if (path && *path && !is_stdout(path) && !file_is_stream(path) &&
            check_destination(o, i, &ignored))
            save_one(path, i, &empty, &ignored);
    }
}
