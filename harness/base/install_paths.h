/* Where the program's other files are: beside it in a build or a Python package, and under
 * ../lib/normcheck once it is installed. */
#pragma once

#include <limits.h>

#include "base/text.h"

bool own_path(char path[PATH_MAX], Error *error);

/* False if there is no such file. */
bool installed_path(const char *name, char path[PATH_MAX], Error *error);

/* A file of the Python package. */
bool python_path(const char *module, char path[PATH_MAX], Error *error);
