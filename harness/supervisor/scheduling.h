/* How many workers a subject gets, how many cases they take at once, and how long they may take. */
#pragma once

#include "memory/footprint.h"
#include "model/settings.h"
#include "results/case_result.h"

enum { DEFAULT_TIMEOUT = 20 };

/* Importing a framework, or compiling for a shape, may take this many time-outs. */
enum { SLOW_FACTOR = 9 };

/* Whether its workers mostly wait for one GPU. */
bool shares_gpu(const Subject *subject);
int default_jobs(const Subject *subject);
int64_t most_workers_on_gpu(const Subject *subject, const Settings *settings, const Case *c);

/* Whether cases that need this much in all can run side by side. */
bool fit_together(Footprint need, int workers, double host_memory, const Machine *machine);

/* How many of the first `count` cases can go to a worker at once. */
int cases_per_trip(const Subject *subject, const Case *cases, int64_t count);

/* The time-outs for one call, where `asked` is --timeout or 0, and for normcheck's own part. */
double call_seconds(const Subject *subject, double asked, const Case *c);
double checking_seconds(const Settings *settings, const Case *c);
