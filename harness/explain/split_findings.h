/* A kernel with several faults fails in one heap of cases, which no one hypothesis fits. These take
 * such a finding apart. */
#pragma once

#include "explain/investigation.h"

/* Splits off each further cause that the finding's failures show, once its own has been sought. */
void split_finding(Investigation *investigation, int finding);

/* After findings are joined: splits off the failures that no known cause could have touched. */
void split_off_unrelated(Investigation *investigation);
