/* Fusions can round to 16 bits in too many ways to replay. This asks whether their errors have the
 * signs of such rounding. */
#ifndef DIAGNOSE_ROUNDING_SIGNS_H
#define DIAGNOSE_ROUNDING_SIGNS_H

#include "diagnose/fault_kind.h"

bool errors_look_like_rounding(const WrongOutputs *seen);

#endif
