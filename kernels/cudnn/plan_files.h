/* Keeps the text of plans between runs, in a file for each key. Many processes may share them. */
#ifndef KERNELS_CUDNN_PLAN_FILES_H
#define KERNELS_CUDNN_PLAN_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char folder[PATH_MAX];
    size_t most; /* past this many files, those that were used longest ago are removed */
} PlanFiles;

typedef struct {
    const void *bytes;
    size_t size;
} PlanKey;

/* Takes the folder from the environment. It is false if plans are not to be kept. */
bool plan_files_find(PlanFiles *files);

/* The caller frees it. It is NULL unless the file has this very key, and its text is undamaged. */
char *plan_files_read(const PlanFiles *files, PlanKey key);

/* A failure only costs the next run the time to build the plan, so it is not reported. */
void plan_files_write(const PlanFiles *files, PlanKey key, const char *text);

#endif
