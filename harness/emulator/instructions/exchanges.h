/* Shuffles, votes and reductions among the lanes of a warp. */
#pragma once

#include "emulator/instructions/form.h"

extern const FormFamily EXCHANGE_FORMS[];
