/* How much memory a case takes. */
#pragma once

#include "model/subject.h"

/* Estimates, in bytes. For a host subject `host` includes `device`. */
typedef struct {
    double host, device;
} Footprint;

Footprint case_footprint(const Case *c, const Subject *subject);

/* A smaller case is taken to fit. */
#define LARGE_FOOTPRINT 256e6
