/* This process's place among several, as typed or as its scheduler tells it. */
#pragma once

#include "results/run_result.h"

bool shard_parse(const char *text, Shard *shard, Error *error);

/* Leaves only that GPU visible to the workers. */
bool device_choose(const char *text, Error *error);
