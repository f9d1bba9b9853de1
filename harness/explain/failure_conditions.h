/* Finds a few conditions that all of a group's failures meet, and many passing cases do not. */
#pragma once

#include "explain/investigation.h"

void find_conditions(const Investigation *investigation, int finding);
