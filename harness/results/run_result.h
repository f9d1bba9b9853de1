/* All that a run found. The reports are written from this alone. */
#pragma once

#include "base/pool.h"
#include "model/sequence.h"
#include "model/settings.h"
#include "model/subject.h"
#include "results/case_result.h"
#include "results/causes.h"
#include "results/element_details.h"

/* How a case stands with the baseline. */
typedef enum { UNLISTED, KNOWN, FIXED, BASELINE_STATUS_COUNT } BaselineStatus;
extern const char *const BASELINE_STATUS_NAMES[BASELINE_STATUS_COUNT];

/* A CaseResult, without the room that passing cases do not need. */
typedef struct {
    Verdict verdict;
    BaselineStatus baseline;
    int groups[DIRECTION_COUNT]; /* of each failure */
    uint8_t outcomes[DIRECTION_COUNT][CHECK_COUNT];
    bool declined[DIRECTION_COUNT];
    int process;
    double score;
    const char *skipped[DIRECTION_COUNT];
    const Failure *failures[DIRECTION_COUNT];
    const Timing *timings; /* one for each direction, or NULL */
} Record;

/* The failed cases that seem to have one cause. */
typedef struct {
    int64_t shown; /* the case that stands for them */
    Direction direction;
    int64_t count;
    Case smallest;
    Cause cause;
    TensorId first_wrong; /* the first output to go wrong, or NO_TENSOR */
    char message[512];    /* what was seen in the shown case */
    char evidence[320];
    int64_t explained, weighed;    /* failures that fit the cause, of those it was tested on */
    char boundary[320];            /* or empty */
    const ElementDetails *details; /* of the shown case, or NULL */
    int repeat;                    /* the calls that a replay needs, if more than usual */
    Sequence sequence;             /* and the calls that it needs first */
    const char *sequence_text;     /* those in words, or NULL */
    const char *emulated; /* what the emulator saw in a case that failed on a GPU, or NULL */
    const char *replay;
    bool replay_repeats; /* it was tried in a fresh process, and is no race */
} FailureGroup;

/* Another declaration, with which a subject that failed passes. */
typedef struct {
    ConventionChange change;
    double eps;     /* a built-in one, or 0 */
    int64_t passed; /* cases; 0 if none was found */
} Remedy;

enum { MOST_DEBUGGERS = 3 };

typedef struct {
    Subject subject;
    const char *argument;  /* that it came from; NULL once it has been through a report */
    bool named;            /* the user asked for it, so it is not optional */
    const char *skipped;   /* why none of it ran, or NULL */
    const char *cut_short; /* why some cases were not run, or not to their end; or NULL */
    bool in_trouble; /* it was skipped for a fault of the machine, and not for lacking a GPU */
    bool uses_cudnn, is_python;
    Remedy remedy;
    Sequence given; /* the calls that `explain` was told to make first */
    Case *cases;
    Record *records;
    int64_t count;
    int edition;
    uint64_t plan_hash; /* of the cases of all shards */
    int64_t shapes_asked, shapes_left_out;
    int64_t too_dear; /* cases of the suite that were left out, to be emulated in time */
    bool is_sweep;    /* and nothing else, so a grid shows it well */
    FailureGroup *groups;
    int group_count;
    /* `explain` alone: its one case close up, and the commands to debug it with. */
    const ElementDetails *details;
    const char *debug[MOST_DEBUGGERS];
    double seconds;
} SubjectRun;

/* Zero is a whole run. */
typedef struct {
    int index, count;
} Shard;
enum { MOST_SHARDS = 100000 };

enum { REQUIRE_CUDA, REQUIRE_CUDNN, REQUIRE_FORWARD, REQUIRE_BACKWARD, REQUIREMENT_COUNT };
extern const char *const REQUIREMENT_NAMES[REQUIREMENT_COUNT];

/* What a run must have checked to count as complete. */
typedef struct {
    int min_checked;
    unsigned required;
    bool allows_declines;
} Gate;

typedef struct {
    uint64_t seed;
    int edition;
    int baseline_edition; /* 0 if there is no baseline */
    const char *version, *suite;
    const char *tolerances; /* the case file that gave some, or NULL */
    const char *missing;    /* what the run lacks, such as a shard or a report; or NULL */
    uint64_t settings_hash;
    Shard shard;
    Gate gate;
    Settings settings;
    Machine machine;
    SubjectRun *subjects;
    int subject_count;
    bool is_of_files; /* a folder, or several generated kernels, each of which gets a row */
    bool interrupted;
    bool refused; /* its flags or its input were, for the reason in `missing` */
    double seconds;
    Pool pool;
    const char *reasons[64]; /* recent ones, so that many records share one copy */
    int next_reason;
} Run;

/* False if memory runs out. */
bool record_keep(Run *run, Record *record, const CaseResult *result);

/* The failure that a failed case is reported by. */
Direction record_direction(const Record *record);

/* Why a skipped or unreached case is so. */
const char *record_reason(const SubjectRun *subject, const Record *record);

/* The first case of a group that the baseline does not know, or -1. */
int64_t group_first_new(const SubjectRun *subject, const FailureGroup *group);

typedef struct {
    int64_t of[VERDICT_COUNT];
    int64_t partly; /* passed, with one direction skipped */
    int64_t known, fixed;
    double worst; /* score */
} Tally;

void tally_add(Tally *tally, const Record *record);
int64_t tally_total(const Tally *tally);
Tally subject_tally(const SubjectRun *subject);
void subject_table(const SubjectRun *subject, Tally table[OP_COUNT][X_DTYPE_COUNT]);
Tally run_tally(const Run *run);

void run_free(Run *run);
