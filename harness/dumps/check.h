/* The verdict on a folder of files. */
#pragma once

#include "dumps/read.h"
#include "model/settings.h"
#include "results/case_result.h"
#include "results/element_details.h"

/* Runs the checks that need no further call. False if memory runs out. */
bool dump_judge(const Dump *dump, const Settings *settings, CaseResult *result,
                ElementDetails details[DIRECTION_COUNT]);
