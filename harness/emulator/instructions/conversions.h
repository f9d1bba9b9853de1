/* cvt, between any two types. */
#pragma once

#include "emulator/instructions/form.h"

extern const FormFamily CONVERSION_FORMS[];
