/* Tests hypotheses against wrong outputs. A hypothesis is the reference with one fault in it, and
 * it fits if it reproduces every wrong output within the budget. One case can fit several by
 * chance; explain/ weighs them over all the failures. */
#pragma once

#include "diagnose/hypotheses.h"

/* `comparisons` is how `got` fared against the true reference. */
void diagnose(const CaseData *data, Direction direction, const Tensors *got,
              const Comparisons *comparisons, Evidence *evidence);

/* The same with only the kinds that are `for_long_sums`. */
void diagnose_long_sum(const CaseData *data, const Tensors *got, const Comparisons *comparisons,
                       Evidence *evidence);

/* Whether a hypothesis that is not loose fits sharply. */
bool fits_exactly(const Evidence *evidence);

/* Whether a kernel with this fault alone would get these outputs of the case right. */
bool hypothesis_is_harmless(CaseData *data, Direction direction, TensorSet outputs, int number);

/* Sets `means` and `variances`, in memory from `pool`. False if that runs out. */
bool find_true_statistics(WrongOutputs *seen, Pool *pool);

/* False if the hypothesis does not apply. The trial must stay where it is, and its pool must be
 * freed either way. */
bool trial_open(Trial *trial, const WrongOutputs *seen, Hypothesis hypothesis);

/* Whether two calls' outputs are further apart than two correct ones could be. */
bool outputs_diverge(const CaseData *data, Direction direction, const Tensors *one,
                     const Tensors *other);
