/* The cases that are chosen rather than drawn. */
#pragma once

#include "plan/builder.h"

void add_essentials(PlanBuilder *builder);  /* shapes that every run has */
void add_fixed_cases(PlanBuilder *builder); /* calls that pairs alone might miss */
void add_long_sums(PlanBuilder *builder);   /* where 16-bit partial sums hide from other fills */
void add_huge(PlanBuilder *builder);        /* past 2^31 and 2^32 elements */
