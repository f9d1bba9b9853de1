/* Times a subject on a case that it has just passed. */
#pragma once

#include "worker/call_subject.h"

/* Leaves the timing empty if a call fails or memory runs out. */
void time_direction(Caller *caller, CaseData *data, Direction direction, Timing *timing);
