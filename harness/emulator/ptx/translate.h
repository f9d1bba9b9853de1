/* Makes a Program of a kernel in a module. */
#pragma once

#include "emulator/memory/address_space.h"
#include "emulator/ptx/program.h"

/* The variables that it uses are allocated in `space`. On false, `lack` names what the emulator
 * would need, such as "room for so many registers". */
bool translate(const Module *module, const char *kernel, const FormTable *forms,
               AddressSpace *space, Pool *pool, Program *program, Text *lack);
