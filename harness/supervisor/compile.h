/* Builds a user's source file into a library of subjects, in a folder that is removed after. */
#pragma once

#include <limits.h>
#include <signal.h>

#include "base/text.h"

typedef struct {
    char folder[PATH_MAX]; /* empty until it is needed */
    int built;
    char *const *extra; /* more sources and flags, for every compiler */
    int extra_count;
    const volatile sig_atomic_t *interrupted;
} BuildDir;

const char *public_header(void); /* the text of normcheck.h */

bool is_source_file(const char *path);
bool is_python_file(const char *path);
bool is_python_subject(const char *subject); /* such a file, or a Name in one or in a module */

/* The Name of file.py:Name or package.module:Name, or NULL for any other subject. */
const char *python_name_in(const char *subject);

/* The compiler's own messages go to stderr, untouched. With `emulates`, CUDA is built for the
 * emulator. */
bool compile_subject(BuildDir *build_dir, const char *source, bool emulates, char library[PATH_MAX],
                     Error *error);

void build_dir_remove(BuildDir *build_dir);
