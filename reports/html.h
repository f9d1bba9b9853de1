/* One page that needs no other file and runs no script. */
#pragma once

#include "reports/report.h"

Writer write_html;
