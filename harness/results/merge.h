/* Joins the runs of several shards into one. */
#pragma once

#include "results/run_result.h"

/* What shows that two runs are no shards of one; or NULL. */
const char *runs_differ_in(const Run *a, const Run *b);

/* Takes over the memory of `from`. False if memory runs out. */
bool run_join(Run *run, Run *from);
