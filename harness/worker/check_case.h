/* The life of one case in a worker: its calls, and the checks in their order. */
#pragma once

#include "worker/call_subject.h"

/* Leaves the result in the shared state. */
void check_case(Caller *caller, const Case *c, const Settings *settings);
