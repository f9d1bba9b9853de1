/* Failures start apart, by direction, op and what was seen, and are joined where one bug would
 * account for both. */
#pragma once

#include "explain/investigation.h"

void group_failures(Investigation *investigation);
