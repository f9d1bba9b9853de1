/* A job summary for GitHub Actions. Users' text goes only into indented code, where Markdown and
 * HTML have no meaning. */
#pragma once

#include "reports/report.h"

Writer write_summary;

/* Whether one more fits after so many bytes of the same step. */
bool summary_has_room(long written);
