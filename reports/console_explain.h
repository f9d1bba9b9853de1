/* The view of `normcheck explain`: one case, element by element. */
#pragma once

#include "reports/report.h"

Writer write_explanation;
