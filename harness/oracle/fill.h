/* Draws a problem's inputs. Each tensor has its own PCG stream and each element one draw from it,
 * so a value depends on the case and its index alone. */
#ifndef ORACLE_FILL_H
#define ORACLE_FILL_H

#include "oracle/problem.h"

/* Fills every input but those that a forward saves. */
void problem_fill(Problem *p);

#endif
