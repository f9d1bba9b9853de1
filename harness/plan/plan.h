/* Which cases to run, given what a subject declares and what the user asked for. */
#pragma once

#include "plan/builder.h"

/* Takes the request and those that follow it. False only if memory runs out. If the plan is empty,
 * `why` says why. */
bool plan_make(const Subject *subject, const Request *request, uint64_t seed, int edition,
               Plan *plan, Error *why);
void plan_free(Plan *plan);

/* The same for the same cases, in any order. */
uint64_t plan_hash(const Plan *plan);

/* Keeps the cases of one shard, counted from 1. */
void plan_keep_shard(Plan *plan, int shard, int shards);
