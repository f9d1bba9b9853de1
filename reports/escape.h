/* Names, paths and messages come from users and their kernels, and may hold anything. */
#pragma once

#include <stdio.h>

#include "base/pool.h"
#include "base/text.h"

/* Writes one line of valid UTF-8, in which control characters and stray bytes are spelled out as
 * \xNN. Each character in `escaped` gets a backslash before it. */
void put_clean(FILE *file, const char *text, const char *escaped);

/* The same as a string, from `pool`; empty if memory runs out. */
const char *cleaned(Pool *pool, const char *text);

/* Writes text so that a shell reads it back as one word. */
void put_shell_word(FILE *file, const char *text);
