/* Gives one call one case, and so one id. */
#pragma once

#include "model/case.h"

/* Whether the call has the tensors that the option acts on. */
bool option_acts(const Case *c, Option option);

/* Drops what has no meaning for the op, the shape or the other options. */
void case_tidy(Case *c);
