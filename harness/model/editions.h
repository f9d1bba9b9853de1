/* An edition fixes which cases the suites draw, and which checks they get. Baselines are keyed by
 * case ids, so a released edition never changes: whatever would change one goes into the next. */
#pragma once

enum { FIRST_EDITION = 1, SECOND_EDITION = 2, NEWEST_EDITION = SECOND_EDITION };
