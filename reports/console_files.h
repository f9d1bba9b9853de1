/* A row for each file, where several generated kernels or a folder were checked. */
#pragma once

#include "reports/report.h"

/* Writes nothing for any other run. */
void console_files(FILE *file, const Run *run);
