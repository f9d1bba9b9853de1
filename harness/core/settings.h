/* How strictly, and how thoroughly, each case is checked. */
#ifndef CORE_SETTINGS_H
#define CORE_SETTINGS_H

#include "core/case.h"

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
    Roles roles;
    Tolerance tolerance;
} Allowance;

typedef struct {
    Tolerance flags;
    const Allowance *allowances; /* a later one overrides an earlier, and the flags them all */
    int allowance_count;
    Tolerance of[ROLE_COUNT]; /* what they come to in one case */
    bool fd_full;
    int repeat;    /* calls of each direction; 0 chooses by device and size */
    int threads;   /* for the work on one large case */
    bool timed;    /* time what passes */
    bool thorough; /* diagnose large cases too */
    bool closeup;  /* answer the inquiry on the board */
} Settings;

/* Sets `of`, and drops the allowances, so that the result can go to another process. */
Settings settings_for(const Settings *settings, const Case *c);

/* The same for settings that judge alike. */
uint64_t settings_hash(const Settings *settings);

#endif
