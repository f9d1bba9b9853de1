/* Checks an instruction's arguments against its form, and makes its operands of them. */
#pragma once

#include "emulator/ptx/arguments.h"

/* The instruction has its spelling and its guard already. */
bool bind_operands(Translation *t, const Form *form, const Argument *arguments, int count,
                   Instruction *in);
