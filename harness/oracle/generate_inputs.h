/* Draws a case's inputs. Each tensor has its own PCG stream and each element one draw from it,
 * so a value depends on the case and its index alone. */
#pragma once

#include "oracle/case_data.h"

/* Fills every input but those that a forward saves. */
void generate_inputs(CaseData *data);
