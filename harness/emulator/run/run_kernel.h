/* Runs a kernel, one block after another. */
#pragma once

#include "emulator/run/launch_state.h"

/* The sizes are within a GPU's limits. `arguments` points at each of the kernel's parameters. */
void run_kernel(Launch *launch, const Program *program, const unsigned grid[3],
                const unsigned block[3], size_t dynamic_shared_bytes, void *const *arguments);

/* Gives back the memory that launches have used. */
void launch_free(Launch *launch);
