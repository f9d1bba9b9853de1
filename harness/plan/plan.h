/* Which cases to run, given what a subject declares and what the user asked for. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "core/subject.h"

typedef enum { SUITE_QUICK, SUITE_FULL, SUITE_HUGE, SUITE_COUNT } Suite;
extern const char *const SUITE_NAMES[SUITE_COUNT];

enum { MOST_EPS = 8, MOST_CASES = 10 * 1000 * 1000 };

/* Zero leaves each choice to the suite. */
typedef struct {
    Suite suite;
    uint32_t ops, dtypes, fills; /* sets */
    Shape *shapes;
    int shape_count;
    Case *cases; /* if there are any, they are the whole plan */
    int case_count;
    bool has_axis;
    int axis; /* from the end if negative */
    int64_t groups;
    double eps[MOST_EPS];
    int eps_count;
    int64_t count;
    uint64_t seed;
} Request;

/* Finds the mistakes that no subject could make good. */
bool request_validate(const Request *request, Error *error);

typedef struct {
    Case *cases; /* the cheapest first, unless the user listed them */
    int64_t count, capacity;
} Plan;

/* False only if memory runs out. If the plan is empty, `why` says why. */
bool plan_make(const Subject *subject, const Request *request, Plan *plan, Error *why);
void plan_free(Plan *plan);

#endif
