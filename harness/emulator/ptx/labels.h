/* Joins branches to their labels. A pair of braces hides its labels from the code round it. */
#pragma once

#include "emulator/ptx/translation.h"

typedef struct {
    Token name;
    int instruction;
} NamedInstruction;

typedef struct {
    NamedInstruction *items;
    int64_t count, capacity;
} NamedInstructions;

/* Of one function. Zero has none. */
typedef struct {
    NamedInstructions labels, branches;
} Labels;

/* Each is about the instruction that is added next. */
void note_label(Translation *t, Labels *labels, Token name);
void note_branch(Translation *t, Labels *labels, Token name);

/* Joins what has been noted since `before` was copied, and drops those labels. Branches that lead
 * elsewhere stay. */
void resolve_branches(Translation *t, Labels *labels, const Labels *before);
