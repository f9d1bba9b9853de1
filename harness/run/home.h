/* Where the program's other files are: beside it in a build or a Python package, and under
 * ../lib/normcheck once it is installed. */
#ifndef RUN_HOME_H
#define RUN_HOME_H

#include <limits.h>

#include "core/base.h"

bool own_path(char path[PATH_MAX], Error *error);

/* False if there is no such file. */
bool home_path(const char *name, char path[PATH_MAX], Error *error);

#endif
