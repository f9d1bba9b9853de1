/* Arithmetic on floating numbers. An approximate instruction gives the nearest number to the true
 * result, which is within its documented bound but need not be the bits of a GPU. */
#pragma once

#include "emulator/instructions/form.h"

extern const FormFamily FLOATING_FORMS[];

LaneFunction floating_add; /* for atomics too */
