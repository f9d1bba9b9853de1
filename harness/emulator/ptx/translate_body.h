/* Turns the statements of a function into instructions, with each call in the place of its body. */
#pragma once

#include "emulator/ptx/translation.h"

/* The lexer stands just after the kernel's opening brace, and its parameters are in scope. */
void translate_kernel_body(Translation *t, const Function *kernel, Lexer lexer);
