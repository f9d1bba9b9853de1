/* What the steps of an explanation share: the failures, and a way to try one more case. */
#pragma once

#include "results/run_result.h"
#include "supervisor/worker_pool.h"

enum { NO_HYPOTHESIS = -1 };

/* An error of this many budgets is not one that an unlucky rounding explains. */
enum { PLAINLY_WRONG = 100 };

/* One direction of one case. */
typedef struct {
    Case c;
    Direction direction;
    const Failure *failure; /* NULL if it passed */
    int64_t record;         /* -1 for a case that was tried only to explain others */
    int finding;            /* which it belongs to, or -1 */
    bool survey;            /* it was drawn as a suite would, and not chosen to fail */
} Observation;

/* A failure group in the making. */
typedef struct {
    FailureGroup group;
    int hypothesis;
    double fitted;
    double least_score; /* that a smaller case must reach to count as the same failure */
    Symptom symptom;
    uint64_t site;       /* as in a Failure */
    bool blames_forward; /* the gradients are right, but are not those of its own forward */
    TensorSet wrong;
    int64_t explained, weighed;
    int merged_into;   /* or -1 */
    TensorSet part;    /* the outputs that it is about, or 0 for all */
    int split_from;    /* the finding that it was once part of, or -1 */
    bool stands_alone; /* an experiment has shown that it is no side effect */
    bool is_remainder; /* of a finding that others were split from */
    HypothesisSet
        elsewhere; /* losses of precision that have their own findings, and may vary too */
} Finding;

typedef struct {
    SubjectRun *run;
    const Subject *subject;
    WorkerPool *workers;
    Settings settings;
    TensorSet part; /* tries see only these outputs, unless it is 0 */
    double deadline, seconds_to_charge;
    int timeouts;
    Observation *observations; /* the run's failures, then whatever is tried here */
    int64_t count, capacity;
    Finding *findings;
    int64_t finding_count, finding_capacity;
    Pool *pool;
} Investigation;

#define FOR_EACH_OBSERVATION(seen, investigation)                                                  \
    for (const Observation *(seen) = (investigation)->observations;                                \
         (seen) < (investigation)->observations + (investigation)->count; (seen)++)

#define FOR_EACH_OF_FINDING(seen, investigation, number)                                           \
    FOR_EACH_OBSERVATION (seen, investigation)                                                     \
        if ((seen)->finding == (number))

/* One that is known from values which vary, and not from the emulator, may not show in a call. */
static inline bool is_chance_race(const Finding *f) {
    return f->group.cause == CAUSE_RACE && f->symptom != SAW_RACE;
}

/* Returns its number, or -1 if memory runs out. */
int add_finding(Investigation *investigation, Finding finding);
void merge_findings(Investigation *investigation, int from, int into);

/* A failure as if only some outputs had been judged; NULL if those were right. */
const Failure *failure_in_part(Investigation *investigation, const Failure *failure,
                               TensorSet part);

bool note_observation(Investigation *investigation, Observation observation);

/* Allows this many seconds for the tries that follow. */
void allow_seconds(Investigation *investigation, double seconds);
bool has_time(const Investigation *investigation);

/* Runs a case, if the subject can be given it and there is time, and notes how that direction
 * went. The pointer is NULL otherwise, and lasts until the next try. */
Observation *try_case(Investigation *investigation, Case c, Direction direction);

/* Whether the same call passes with plain values in place of its patterns. */
bool passes_without_patterns(Investigation *investigation, Case c, Direction direction);

/* The cause that a check saw for itself, or CAUSE_UNKNOWN. */
Cause direct_cause(const Failure *failure);

/* Whether a failure is another instance of a finding. */
bool finding_covers(const Finding *finding, const Failure *failure);

/* With one or two elements in a group, or one value in a tensor, many faults come to the same. */
bool case_is_telling(const Case *c);
