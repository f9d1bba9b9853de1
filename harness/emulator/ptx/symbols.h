/* Gives each name its registers or its memory, and finds them again. */
#pragma once

#include "emulator/ptx/translation.h"

/* Adds what a function's body declares. */
bool declare(Translation *t, const Declaration *declaration);
bool add_symbol(Translation *t, Symbol symbol);

/* Finds a name that is in scope, or a variable of the module. Of a numbered name, the symbol's
 * first register is the one that is meant. */
bool find_symbol(Translation *t, Token name, Symbol *symbol);

/* An operand that holds the value in every lane. */
Operand constant_operand(Translation *t, uint64_t value, int bits);
