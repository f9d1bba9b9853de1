/* A call that was made elsewhere, as a folder of .npy files. */
#ifndef RUN_DUMP_H
#define RUN_DUMP_H

#include "core/closeup.h"
#include "core/npy.h"
#include "core/result.h"
#include "core/settings.h"
#include "core/subject.h"

typedef struct {
    const char *path; /* NULL if there is no such file */
    NpyArray array;
} DumpFile;

typedef struct {
    DumpFile of[ROLE_COUNT];
    DumpFile before[ROLE_COUNT]; /* what an updated tensor held */
    Word ignored;                /* .npy files with no known name */
    Case c;
    Subject subject;
    Pool pool;
} Dump;

bool dump_read(Dump *dump, const char *folder, Error *error);

/* What the files cannot say. `dtype` is DTYPE_COUNT, and `groups` 0, to take them from the files.
 */
typedef struct {
    Op op;
    Dtype dtype;
    bool has_axis;
    int axis;
    int64_t groups;
    double eps, momentum;
    uint64_t conventions;
} DumpHints;

/* Works out the case and the subject, and checks that every file fits them. */
bool dump_interpret(Dump *dump, const DumpHints *hints, Error *error);

/* Runs the checks that need no further call. False if memory runs out. */
bool dump_judge(const Dump *dump, const Settings *settings, Result *result,
                Closeup closeups[DIRECTION_COUNT]);

#endif
