/* Tells from the code round each access how it is meant to stand to other threads'. */
#pragma once

#include "emulator/ptx/program.h"

/* Sets each instruction's `strength` and `is_poll`. */
void classify_accesses(Program *program);
