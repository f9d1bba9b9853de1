/* Every hypothesis: each form of each kind of fault, in each stage that can have it. They are
 * numbered from the most specific to the least. */
#pragma once

#include "diagnose/fault_kind.h"

int hypothesis_count(void);
Hypothesis hypothesis_at(int number);

/* How many forms a kind has in a stage. They have consecutive numbers. */
int form_count(const FaultKind *kind, const StageInfo *stage);

Cause hypothesis_cause(int number);

/* Completes "y matches ...". `fitted` is the value of its free parameter, if it has one. */
Text hypothesis_text(int number, double fitted);
