/* Calls that only leave the subject in some state. */
#pragma once

#include "worker/call_subject.h"

/* One forward, and `with_backward` one backward. A call that fails ends them. */
void call_unjudged(Caller *caller, const Case *c, const Settings *settings, bool with_backward);
