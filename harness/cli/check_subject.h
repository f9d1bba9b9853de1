/* One subject's part of a session: plan, run, and explain the failures. */
#pragma once

#include "cli/session.h"

/* `index` is into the session's subjects. The results go into its run. */
void check_subject(Session *session, int index, const Request *request);
