/* Greedy pairwise covering: for each pair still missing, the best of a few cases that have it. */
#pragma once

#include "plan/builder.h"

/* Adds cases until every pair of levels that can occur together does. */
void add_pairs(PlanBuilder *builder);
