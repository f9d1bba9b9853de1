/* Accesses to memory, barriers and branches. emulator/run carries them out. */
#pragma once

#include "emulator/instructions/form.h"

extern const FormFamily MEMORY_AND_CONTROL_FORMS[];

/* The atomics that often follow a plain load of the same word. */
bool is_retried_or_tested_atomic(const FormFamily *family);
