/* The lines of source that instructions come from. */
#pragma once

#include "emulator/ptx/translation.h"

/* Takes what follows .loc, and makes it the current place. The function's own places start at
 * `first`, and it was called from `caller`. */
void take_place(Translation *t, Lexer *lexer, int64_t first, int caller);

/* Such as "sum.cuh:12 from norm.cu:40": the innermost line outside the toolkit's headers, then
 * its caller, and the line in the kernel itself. */
Text place_text(const Program *program, int place);

/* Where the kernel itself starts. */
Text kernel_place_text(const Program *program);

/* The same for a place's innermost line, in whichever kernel and from whichever caller. */
uint64_t place_hash(const Program *program, int place);

/* Whether two are one line, reached by the same calls. */
bool places_are_same(const Program *program, int a, int b);
