/* An edition fixes which cases the suites draw, and which checks they get. Baselines are keyed by
 * case ids, so a released edition never changes: whatever would change one goes into the next. */
#pragma once

enum { FIRST_EDITION = 1, NEWEST_EDITION = 2 };
