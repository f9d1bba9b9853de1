/* Works out which call a folder of files is of. */
#pragma once

#include "dumps/read.h"

/* What the files cannot say. `groups` is 0 to take it from them. */
typedef struct {
    Op op;
    bool has_dtype;
    Dtype dtype;
    bool has_axis;
    int axis;
    int64_t groups;
    double eps, momentum;
    uint64_t conventions;
    const char *fusion; /* words of an id, or NULL */
    bool ignores_unknown;
} DumpHints;

/* Works out the case and the subject, and checks that every file fits them. */
bool dump_interpret(Dump *dump, const DumpHints *hints, Error *error);
