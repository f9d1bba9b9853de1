/* Gives the inputs that have a pattern their values. */
#pragma once

#include "oracle/case_data.h"

/* The inputs hold the fill's values, which most patterns start from. */
void apply_patterns(CaseData *data);
