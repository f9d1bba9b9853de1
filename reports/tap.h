/* TAP version 13, with one-line quoted YAML values: prove reads no other kind. */
#pragma once

#include "reports/report.h"

Writer write_tap;
