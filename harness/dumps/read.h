/* A call that was made elsewhere, as a folder of files or as one archive. */
#pragma once

#include "model/npy_read.h"
#include "model/subject.h"

typedef struct {
    const char *path; /* NULL if there is no such file */
    NpyArray array;
} DumpFile;

/* An array, or a file that may hold one, whose name is not known. */
typedef struct {
    const char *name;
    int64_t elements; /* or -1 if it was not read */
} Unused;

typedef struct {
    bool is_fused;      /* or a file such as mask.npy is no part of the call */
    bool has_eps_flag;  /* or a file of eps gives it */
    const char *python; /* which unpacks archives */
    const char *path;
    DumpFile eps;
    DumpFile of[TENSOR_COUNT];
    DumpFile before[TENSOR_COUNT]; /* what an updated tensor held */
    Text ignored;                  /* .npy files with no known name */
    Unused *unused;
    int64_t unused_count, unused_capacity;
    LongText unread; /* says that a tensor is there only in another format */
    Case c;
    Subject subject;
    Pool pool;
} Dump;

static inline int64_t file_elements(const DumpFile *file) {
    return shape_product(&file->array.shape, 0, file->array.shape.rank);
}

TensorSet tensors_with_files(const DumpFile *files);

bool dump_read(Dump *dump, const char *path, Error *error);
