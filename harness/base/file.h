/* Whole files, in and out. */
#pragma once

#include <stdio.h>

#include "base/pool.h"
#include "base/text.h"

typedef struct {
    const char *data;
    size_t size;
} Bytes;

/* Reads a file or a pipe of at most `most` bytes, into memory from `pool`. */
bool file_read(const char *path, size_t most, Pool *pool, Bytes *bytes, Error *error);

/* Finds out, before any work is done, whether a file could be written there. */
bool file_can_go(const char *path, Error *error);

/* Whether a path is a pipe, a terminal or the like, where what is written cannot be replaced. */
bool file_is_stream(const char *path);

/* A regular file is replaced whole or left as it was. `write` may be called twice, and
 * returns false if memory runs out. */
bool file_save(const char *path, bool (*write)(FILE *file, const void *what), const void *what,
               Error *error);
