/* Holds a subject to NC_BATCH_INVARIANT: some of a case's samples are called as a batch of their
 * own, and must get the bits that they had in the whole. */
#pragma once

#include "worker/pass.h"

void check_batch_invariance(Pass *pass);
