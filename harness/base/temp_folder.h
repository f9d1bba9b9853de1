/* A folder under $TMPDIR that is removed after use. */
#pragma once

#include <limits.h>

#include "base/text.h"

/* `path` is empty if it fails. */
bool temp_folder_make(char path[PATH_MAX], Error *error);

/* With all that it holds. An empty path is left alone. */
void temp_folder_remove(char path[PATH_MAX]);
