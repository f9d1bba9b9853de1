/* Tests hypotheses against wrong outputs. A hypothesis is the reference with one fault in it, and
 * it fits if it reproduces every wrong output within the budget. One case can fit several by
 * chance; explain/ weighs them over all the failures. */
#pragma once

#include "checks/compare.h"
#include "results/causes.h"

/* `comparisons` is how `got` fared against the true reference. */
void diagnose(Oracle *o, Direction direction, const Tensors *got, const Comparisons *comparisons,
              Evidence *evidence);

/* Whether two calls' outputs are further apart than two correct ones could be. */
bool outputs_diverge(Oracle *o, Direction direction, const Tensors *one, const Tensors *other);

/* Hypotheses are numbered from the most specific to the least. */
int hypothesis_count(void);
Cause hypothesis_cause(int hypothesis);

/* Whether it widens the budget, and so can fit by vagueness, instead of predicting values. */
bool hypothesis_is_loose(int hypothesis);

/* Whether it has a free parameter, which the cases must then agree on. */
bool hypothesis_is_fitted(int hypothesis);

/* Completes "y matches ...". `fitted` is the value of its free parameter, if it has one. */
Text hypothesis_text(int hypothesis, double fitted);
