/* Plays a group through with some of its intermediates rounded to x's dtype. That errors are of the
 * size of such roundings says little; that some choice of them gives the very values says much. */
#pragma once

#include "diagnose/fault_kind.h"

bool some_roundings_reproduce(const WrongOutputs *seen);
