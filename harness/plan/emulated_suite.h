/* Cuts a GPU's suite down to what the emulator can afford. The cases that stay are among those that
 * a GPU gets, so the two can be compared. */
#pragma once

#include "plan/builder.h"

/* Of the cases from `first` on, which one request has drawn. */
void fit_to_emulator(Plan *plan, int64_t first, const Request *request);
