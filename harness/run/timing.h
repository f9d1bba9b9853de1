/* Times a subject on a case that it has just passed. */
#ifndef RUN_TIMING_H
#define RUN_TIMING_H

#include "run/rig.h"

/* Leaves the timing empty if a call fails or memory runs out. */
void time_direction(Rig *rig, Problem *p, Direction direction, Timing *timing);

#endif
