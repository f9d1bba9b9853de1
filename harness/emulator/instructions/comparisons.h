/* Comparisons, and choices between two values. */
#pragma once

#include "emulator/instructions/form.h"

extern const FormFamily COMPARISON_FORMS[];
