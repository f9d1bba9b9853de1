/* How strictly, and how thoroughly, each case is checked. */
#pragma once

#include "model/case.h"
#include "model/conventions.h"

/* The familiar rule, error <= atol + rtol * |want|. It replaces the budget when it is set. */
typedef struct {
    bool set;
    double atol, rtol;
} Rule;

/* Zero leaves each part as it would otherwise be. */
typedef struct {
    double slack; /* scales the budget */
    Rule rule, fd_rule;
    double fd_step;
} Tolerance;

/* A tolerance from a case file, and the sets of ops, dtypes and tensors that it is for. */
typedef struct {
    uint32_t ops, dtypes;
    TensorSet tensors;
    Tolerance tolerance;
} ToleranceOverride;

typedef enum {
    EVERY_CHECK,
    CALLS_ALONE, /* only the calls that `repeat` asks for, with the same poison in each */
    UNJUDGED     /* one call of each direction, to leave a process in some state */
} Depth;

typedef struct {
    Tolerance flags;
    /* A later one overrides an earlier, and the flags them all. */
    const ToleranceOverride *overrides;
    int override_count;
    Tolerance of[TENSOR_COUNT]; /* what they come to in one case */
    int edition;                /* of the checks */
    bool second_order;          /* check second derivatives and forward mode */
    Depth depth;
    bool has_between; /* as in a Sequence */
    Case between;
    bool fd_full;
    int repeat;                   /* calls of each direction; 0 chooses by device and size */
    int threads;                  /* for the work on one large case */
    bool no_gpu_filter;           /* the CPU judges every group of a large case itself */
    bool timed;                   /* time what passes */
    bool thorough;                /* diagnose large cases too */
    ConventionChange conventions; /* of those that the subject itself declares */
    bool undiagnosed;             /* only the verdict is wanted */
    bool details;                 /* answer the DetailsRequest that comes with the job */
} Settings;

/* Sets `of`, and drops the overrides, so that the result can go to another process. */
Settings settings_for(const Settings *settings, const Case *c);

/* The same for settings that judge alike. */
uint64_t settings_hash(const Settings *settings);
