/* The command line, read and checked. */
#pragma once

#include "plan/plan.h"
#include "plan/suite.h"
#include "reports/formats.h"
#include "supervisor/worker_pool.h"

typedef enum {
    FOR_RUN = 1,
    FOR_LIST = 2,
    FOR_INIT = 4,
    FOR_EXPLAIN = 8,
    FOR_MERGE = 16,
    FOR_COMPARE = 32,
    FOR_BENCH = 64,
    FOR_DOCTOR = 128
} Commands;

typedef struct {
    const char *program; /* as it was called */
    Commands command;
    bool help, brief, fused, emulates, no_shrink, list_cases, update_baseline, random_seed;
    bool ignores_unknown; /* tensors of a dump */
    const char *baseline, *suite_name, *fusion;
    const char *inference_flag;      /* one that was given, and has no other use */
    const char *dump;                /* a folder */
    const char **operands, **picked; /* picked with --subject */
    int operand_count, picked_count;
    char *const *extra; /* after -- */
    int extra_count;

    Request request; /* of the flags alone */
    Suite suite;     /* with the flags applied */
    uint64_t seed;
    Case *earlier, between; /* of --after and --between */
    Sequence sequence;
    int order;
    int edition; /* 0 if it is not given */
    double time, momentum;
    Shard shard;
    Gate gate;
    Settings settings;
    Limits limits;
    const char *reports[FORMAT_COUNT];

    /* The flags that a replay needs to fail the same way. */
    const char **carried;
    int carried_count;
    Pool pool;
} Options;
