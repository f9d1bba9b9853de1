/* A call that was made elsewhere, as a folder of .npy files. */
#pragma once

#include "model/npy_write.h"
#include "model/settings.h"
#include "model/subject.h"
#include "results/case_result.h"
#include "results/element_details.h"

typedef struct {
    const char *path; /* NULL if there is no such file */
    NpyArray array;
} DumpFile;

typedef struct {
    DumpFile of[TENSOR_COUNT];
    DumpFile before[TENSOR_COUNT]; /* what an updated tensor held */
    Text ignored;                  /* .npy files with no known name */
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
bool dump_judge(const Dump *dump, const Settings *settings, CaseResult *result,
                ElementDetails details[DIRECTION_COUNT]);
