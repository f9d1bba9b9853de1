/* What the emulator saw during one call of a subject. */
#pragma once

#include "base/text.h"

/* Of several, the last in this list is kept: it tends to be the reason for the others. */
typedef enum {
    FOUND_NOTHING,
    FOUND_RACE,
    FOUND_MISSING_FENCE,
    FOUND_WRONG_STREAM,
    FOUND_ENDLESS_LOOP,
    FOUND_DEADLOCK,
    FOUND_DIVERGENT_BARRIER,
    FOUND_WRONG_MASK,
    FOUND_TRAP,
    FOUND_STRAY_ACCESS, /* far from any allocation */
    FOUND_MISALIGNED_ACCESS,
    FOUND_OVERRUN,
    FINDING_KIND_COUNT
} FindingKind;

/* Values that a GPU leaves undefined. The emulator makes them NaNs. Right kernels get them too, and
 * let none reach an output. */
typedef enum { UNWRITTEN_SHARED, ABSENT_LANE, UNFINISHED_COPY, UNDEFINED_COUNT } Undefined;

enum { NO_LABEL = -1 };

typedef struct {
    FindingKind kind;
    char message[512];
    uint64_t site;                   /* the same for findings at the same lines */
    int label;                       /* of the given block that was overrun, or NO_LABEL */
    bool has_stopped;                /* a kernel did not run to its end, and no later one has run */
    bool was_too_long;               /* and that is why */
    Text refusal;                    /* why the call could not be checked, or empty */
    Text bad_launch;                 /* the limit that a launch was over, or empty */
    Text undefined[UNDEFINED_COUNT]; /* where each was first met, or empty */
} Findings;

/* Returns whether a finding of this kind is to be kept. If so, the caller writes its message. */
static inline bool findings_begin(Findings *findings, FindingKind kind, uint64_t site) {
    if (kind <= findings->kind)
        return false;
    findings->kind = kind;
    findings->site = site;
    findings->label = NO_LABEL;
    findings->message[0] = '\0';
    return true;
}
