/* Any one case can fit a hypothesis by chance. A cause is named when nearly all the failures fit
 * it, and enough of them could have refuted it. */
#pragma once

#include "explain/investigation.h"

/* Picks the hypothesis that accounts for the wrong values of a finding, if one does. */
void choose_cause(Investigation *investigation, int finding);

/* Whether nearly all of a finding's failures fit a hypothesis. */
bool hypothesis_covers(const Investigation *investigation, int hypothesis, int finding);
