/* Arithmetic on integers, and on bits. */
#pragma once

#include "emulator/instructions/form.h"

extern const FormFamily INTEGER_FORMS[];

/* For atomics and reductions too. */
LaneFunction integer_add, integer_min, integer_max, bits_and, bits_or, bits_xor;

/* Gives its source, extended as its type says. */
LaneFunction copy_value;
