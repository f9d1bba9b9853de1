/* The memory of a module's __device__ and __constant__ variables. */
#pragma once

#include "emulator/memory/address_space.h"
#include "emulator/ptx/module.h"

/* Allocates and initializes the variable on its first use. Returns 0 if that cannot be done. */
uint64_t variable_address(const Module *module, Variable *variable, AddressSpace *space);

/* The name that a variable has in its source, without its scopes. */
Text variable_name(Token mangled);
