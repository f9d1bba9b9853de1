/* An instruction's operands as they are written, before its form says what they must be. */
#pragma once

#include "emulator/ptx/translation.h"

/* A register, a number or an address; or, with neither of the first two, the sink `_`. */
typedef struct {
    Operand in_register;
    bool is_literal, is_parameter;
    Literal literal;
} Term;

typedef struct {
    enum { SINGLE_TERM, TWO_RESULTS, VECTOR_OF_TERMS, IN_BRACKETS } shape;
    Term terms[MOST_RESULTS];
    int count;
    uint64_t offset; /* in brackets */
} Argument;

enum { MOST_ARGUMENTS = 5 };

/* Takes all up to the semicolon, and leaves that. */
bool take_arguments(Translation *t, Lexer *lexer, Argument arguments[MOST_ARGUMENTS], int *count);

bool take_term(Translation *t, Lexer *lexer, Term *term);
