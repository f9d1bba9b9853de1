/* A worker runs many cases, so a failure may be due to the calls before it. These look at it again
 * in processes that have made no others. */
#pragma once

#include "explain/investigation.h"

/* Whether the finding's cases are all right on the first call of a process. */
bool passes_when_first(Investigation *investigation, int finding);

/* Of such a finding: looks for the shortest sequence of calls that fails alike each time. If there
 * is one, that becomes the finding's cause and its smallest case. */
bool find_sequence(Investigation *investigation, int finding);

/* The reverse, as when a kernel tunes itself on the call's own tensors. It sets the cause too. */
bool fails_only_when_first(Investigation *investigation, int finding);

/* Runs the replay as a user would. If it passes, the shown case is tried in its place. */
void try_replay(Investigation *investigation, int finding);
