/* A sweep's passes and failures by rows and cols, in characters. */
#pragma once

#include "reports/terminal.h"
#include "results/run_result.h"

void console_grid(FILE *file, const SubjectRun *subject, const Palette *color);
