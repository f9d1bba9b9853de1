/* JUnit XML that also fits Jenkins' schema: no properties in a case, no `skipped` on the root. */
#pragma once

#include "reports/report.h"

Writer write_junit;
