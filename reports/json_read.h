/* Reads a JSON report back into a run, for `merge`. */
#pragma once

#include "reports/versioned_json.h"

/* The run must be freed either way. */
bool report_parse(Bytes text, Run *run, Error *error);
