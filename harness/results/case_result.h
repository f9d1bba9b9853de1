/* What became of one case. It holds no pointers, so it can cross from a worker as it is. */
#pragma once

#include "model/case.h"

typedef enum {
    CHECK_REFERENCE,
    CHECK_FINITE_DIFFERENCE,
    CHECK_CONSISTENCY,
    CHECK_MEMORY,
    CHECK_REPEAT,
    CHECK_STATUS,
    CHECK_SECOND_ORDER,    /* only on request */
    CHECK_SYNCHRONIZATION, /* only in the emulator */
    CHECK_COUNT
} Check;
extern const char *const CHECK_NAMES[CHECK_COUNT];

/* Reports leave such a check out unless it ran. */
static inline bool check_is_occasional(Check check) {
    return check >= CHECK_SECOND_ORDER;
}

/* In rising order of weight: the outcome of several trials is the greatest. */
typedef enum {
    OUTCOME_NOT_RUN,
    OUTCOME_PASS,
    OUTCOME_INCONCLUSIVE,
    OUTCOME_FAIL,
    OUTCOME_COUNT
} Outcome;
extern const char *const OUTCOME_NAMES[OUTCOME_COUNT];

typedef enum { NOT_REACHED, PASSED, FAILED, SKIPPED, VERDICT_COUNT } Verdict;
extern const char *const VERDICT_NAMES[VERDICT_COUNT];

/* What a check saw, beyond a wrong value. */
typedef enum {
    SAW_WRONG_VALUE,
    SAW_OVERRUN,
    SAW_STRAY_ACCESS, /* a GPU's, which comes with no address */
    SAW_GAP_WRITTEN,
    SAW_INPUT_MODIFIED,
    SAW_UNWRITTEN,
    SAW_OUTPUT_READ,
    SAW_SCRATCH_READ,
    SAW_BORDER_READ,
    SAW_GAP_READ,
    SAW_WRONG_STREAM,
    SAW_VARYING,
    SAW_OTHER_BITS,
    SAW_LAUNCH_ERROR,
    SAW_MISALIGNED,
    SAW_DEVICE_FAULT,
    SAW_REFUSAL,
    SAW_CRASH,
    SAW_TIMEOUT,
    SAW_NONFINITE_MISHANDLED,
    SAW_BATCH_DEPENDENCE,
    SAW_BIASED_ROUNDING,
    SAW_GRAPH_PATH,
    SAW_WRONG_SECOND_ORDER,
    SAW_NO_GRADIENT,
    SAW_WRONG_DTYPE,
    SAW_BIASED_MASK,
    SAW_RACE,
    SAW_MISSING_FENCE,
    SAW_DIVERGENT_BARRIER,
    SAW_DEADLOCK,
    SAW_WRONG_MASK,
    SYMPTOM_COUNT
} Symptom;

/* A result crosses between processes, so its size is fixed. A unit test fails once half of these
 * are in use, and the number can be raised freely. */
enum { MOST_HYPOTHESES = 2048 };

typedef struct {
    uint64_t words[MOST_HYPOTHESES / 64];
} HypothesisSet;

static inline void set_add(HypothesisSet *set, int hypothesis) {
    set->words[hypothesis / 64] |= UINT64_C(1) << hypothesis % 64;
}

static inline bool set_has(const HypothesisSet *set, int hypothesis) {
    return set->words[hypothesis / 64] >> hypothesis % 64 & 1;
}

/* What diagnosis found out about wrong values. */
typedef struct {
    bool taken;
    bool varies;          /* from call to call, by more than rounding */
    bool sometimes_right; /* and another call got every element right */
    HypothesisSet fits;
    HypothesisSet fits_sharply; /* and with a budget that could have refuted them */
    double wrong_share;         /* of the elements, in the output that has the most */
    double fitted;              /* the free parameter of the one hypothesis that has one */
} Evidence;

/* A direction has two parts, which kernels compute apart and can get wrong apart: the sums over
 * many groups, and the rest. */
enum { MAIN_PART, SUMMED_PART, PART_COUNT };
#define SUMMED_OUTPUTS (SUMMED_GRADIENTS | UPDATED_TENSORS)

static inline TensorSet outputs_of_part(int part) {
    return part == SUMMED_PART ? SUMMED_OUTPUTS : ALL_OUTPUTS & ~SUMMED_OUTPUTS;
}

/* Taken where both parts are wrong, and no one typo accounts for both. */
typedef struct {
    Evidence evidence;
    double score;
    char message[192];
} PartFailure;

typedef struct {
    Check check;
    Symptom symptom;
    TensorId tensor;  /* NO_TENSOR if no one tensor is to blame */
    bool has_element; /* the next four describe the worst element */
    int64_t index;    /* row-major */
    double got, want, budget, score;
    int earlier_calls; /* of this case and direction, which were right */
    TensorSet wrong;   /* every output that `reference` rejects */
    uint64_t site;     /* tells apart races at different lines; otherwise 0 */
    char message[512];
    Evidence evidence;
    PartFailure parts[PART_COUNT];
} Failure;

/* One direction of a case. */
typedef struct {
    uint8_t outcomes[CHECK_COUNT];
    Failure failure;   /* the most telling one, if a check broke */
    char skipped[256]; /* why it was not checked, or empty */
    bool declined;     /* by the subject */
} PassResult;

/* Of one call; all zeros if it was not timed. */
typedef struct {
    double seconds, low, high; /* the median, and the quartiles */
    double bytes;              /* the fewest that it could move */
    double copy_speed;         /* in bytes a second */
} Timing;

typedef struct {
    PassResult passes[DIRECTION_COUNT];
    Timing timings[DIRECTION_COUNT];
    double score;      /* the largest share of its budget that any element used */
    char trouble[192]; /* what normcheck itself lacked to check it, or empty */
    int process;       /* which of the subject's workers ran it, in the order that they started */
} CaseResult;

bool any_failed(const uint8_t outcomes[CHECK_COUNT]);
Verdict result_verdict(const CaseResult *result);

void pass_note(PassResult *pass, Check check, Outcome outcome);

/* Marks a check as broken, and keeps the failure unless a more telling one is there. */
void pass_fail(PassResult *pass, const Failure *failure);

/* Notes the first trouble of a case. A call that went wrong for it is no failure of the subject's.
 */
void result_note_trouble(CaseResult *result, const char *trouble);
void result_excuse_trouble(CaseResult *result);

/* Brings a result within range after a subject may have written over it. */
void result_repair(CaseResult *result);

/* What the cases ran on. Each is empty where it played no part. */
typedef struct {
    char card[128], driver[64], cudnn[32];
    int architecture;      /* 90 for sm_90 */
    double free_gpu_bytes; /* when the first worker began */
    bool lacks_guards;
} Machine;

void machine_note(Machine *known, const Machine *seen);
