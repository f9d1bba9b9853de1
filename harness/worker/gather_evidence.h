/* Gathers what explain/ needs to name a cause, once a case's verdict is final. */
#pragma once

#include "worker/pass.h"

/* Diagnoses the failures, and answers the shared DetailsRequest. */
void gather_evidence(Pass passes[DIRECTION_COUNT]);
