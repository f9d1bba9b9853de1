/* The verdict on a folder of files. */
#pragma once

#include "dumps/read.h"
#include "model/settings.h"
#include "results/case_result.h"
#include "results/element_details.h"

/* Runs the checks that need no further call. With `is_brief`, a direction that passes gets no
 * details. False if memory runs out. */
bool dump_judge(const Dump *dump, const Settings *settings, bool is_brief, CaseResult *result,
                ElementDetails details[DIRECTION_COUNT]);
