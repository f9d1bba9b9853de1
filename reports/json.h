/* Everything that a run found. Cases are written one at a time, a line each, so that memory does
 * not grow with their number. docs/reference/reports.md lists the keys. */
#pragma once

#include "reports/report.h"

Writer write_json;
