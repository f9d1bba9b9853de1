/* What this machine has, and what a case takes of it. */
#pragma once

#include "model/subject.h"

/* Both heed the limits of a container. */
int usable_cores(void);
double usable_memory(void);

/* Estimates, in bytes. For a host subject `host` includes `device`. */
typedef struct {
    double host, device;
} Footprint;

Footprint case_footprint(const Case *c, const Subject *subject);

/* A smaller case is taken to fit. */
#define LARGE_FOOTPRINT 256e6
