/* Which files of a folder are subjects, and which files are generated kernels. */
#pragma once

#include "base/pool.h"
#include "base/text.h"

bool is_folder(const char *path);

/* Whether it is a Python file that mentions KernelBench's class ModelNew. */
bool is_generated_kernel(const char *path);

/* The paths of its sources and Python files, by name, less those of tasks. */
bool folder_subjects(const char *folder, Pool *pool, const char ***paths, int *count, Error *error);
