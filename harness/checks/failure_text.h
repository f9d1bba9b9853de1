/* Puts what a check found into words. */
#pragma once

#include "checks/central_difference.h"

/* The first output to go wrong, in the order that a kernel computes them. False if none did. */
bool describe_comparisons(const Case *c, const Comparisons *comparisons, Failure *failure);

/* These record a check's outcome, and its failure if it broke. */
void note_reference(const Case *c, const Comparisons *comparisons, CaseResult *result,
                    PassResult *pass);
void note_differences(const Case *c, Check check, const Differences *differences, PassResult *pass);
