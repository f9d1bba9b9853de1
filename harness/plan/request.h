/* A wish for some cases: the flags make one, and so does each entry of a case file. */
#pragma once

#include "model/settings.h"
#include "model/sweep.h"

enum { MOST_EPS_LEVELS = 8, MOST_CASES = 10 * 1000 * 1000 };

typedef enum { DRAW_UNSAID, DRAW_PAIRS, DRAW_HUGE } Draw;

/* Zero leaves each choice to the planner. */
typedef struct Request {
    const struct Request *next;
    Draw draw; /* if unsaid: the listed cases, or else the sweeps, or else pairs */

    uint32_t ops, dtypes, fills; /* sets */
    Sweep *sweeps;               /* beside DRAW_PAIRS, the shapes that are always there */
    int64_t sweep_count, sweep_capacity;
    Case *cases;
    int64_t case_count, case_capacity;
    const char **calls; /* each is some options, as an id has them */
    int call_count;
    bool has_axis;
    int axis; /* from the end if negative */
    int64_t groups;
    double eps[MOST_EPS_LEVELS];
    int eps_count;
    int64_t count;
    bool chosen_on_top; /* the second edition's chosen cases come beside the count, not out of it */
    bool for_timing;    /* each cell once, in the same plain call for every subject */
    bool exact;         /* the count holds for slow subjects too */
    int64_t rounds, max_width, max_drawn; /* of DRAW_PAIRS */
} Request;

/* Reads a value of op, dtype, fill, eps, shape, case, axis, groups or count into a request. A list
 * of names or numbers may have commas. The message of an error follows the key's name. */
bool request_read(Request *request, const char *key, const char *value, Pool *pool, Error *error);

/* The same for slack, atol, rtol, fd_step, fd_atol and fd_rtol. */
bool tolerance_read(Tolerance *tolerance, const char *key, const char *value, Error *error);
