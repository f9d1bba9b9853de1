/* This process's place among several, as typed or as its scheduler tells it. */
#ifndef CLI_RANKS_H
#define CLI_RANKS_H

#include "core/run.h"

bool shard_parse(const char *text, Shard *shard, Error *error);

/* Leaves only that GPU visible to the workers. */
bool device_choose(const char *text, Error *error);

#endif
