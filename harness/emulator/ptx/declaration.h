/* The declaration of a register, a parameter or a variable. */
#pragma once

#include "emulator/instructions/types.h"
#include "emulator/ptx/lexer.h"

typedef enum {
    NO_SPACE,
    SPACE_REGISTER,
    SPACE_PARAMETER,
    SPACE_LOCAL,
    SPACE_SHARED,
    SPACE_GLOBAL,
    SPACE_CONSTANT
} StateSpace;

typedef struct {
    StateSpace space;
    Type type;
    int64_t alignment;
    Token name;
    int64_t numbered; /* %r<8> declares %r0 to %r7; 0 for a single name */
    int64_t bytes;    /* 0 for an array of unsaid length */
    bool is_array;
    bool has_initializer;
    Lexer initializer;
} Declaration;

/* Takes what comes before the name, such as `.shared .align 4 .b8`. */
bool take_declaration_start(Lexer *lexer, Declaration *declaration);

/* Takes one name, with its lengths and its initializer. More may follow, after commas. */
bool take_declared_name(Lexer *lexer, Declaration *declaration);

StateSpace space_named(Token token);
