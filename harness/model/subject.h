/* What a subject declares, as plain data that can leave the process that loaded it. */
#pragma once

#include "model/fusion_choices.h"
#include "model/inferred.h"
#include "model/size_list.h"

typedef struct {
    char name[256];
    nc_device device;
    uint32_t ops, dtypes;
    uint64_t accepts, always, conventions;
    double eps;
    int64_t cols_multiple, max_cols;
    SizeList sizes[SIZE_LIST_COUNT];
    bool has[DIRECTION_COUNT];
    unsigned traits;    /* of a Python subject's framework */
    char framework[16]; /* whose allocations are to be guarded, in Python */
    char caveat[256];   /* what else goes unchecked */
    FusionChoices choices;
    uint64_t implied_conventions; /* those that Python declares by itself */
    double momentum;              /* the only one that it takes, under HAS_OWN_MOMENTUM */
    Inferred inferred;
    int emulated_architecture; /* 80 for sm_80, or 0 unless it runs in the emulator */
} Subject;

enum {
    TAKES_VIEWS = 1,      /* a tensor may start inside its storage */
    BUILDS_GRAPHS = 2,    /* its backward can run under create_graph */
    HAS_SECOND_ORDER = 4, /* its framework can differentiate it again */
    HAS_NO_EPS = 8,       /* so its only eps is 0 */
    HAS_OWN_MOMENTUM = 16,
};

/* These say that a call may choose, so any choice meets them, even under `always`. */
#define CHOICE_FLAGS (NC_OPTIONAL_AFFINE | NC_OPTIONAL_GRADS | NC_MIXED_LAYOUTS)

/* Spells out what follows from the declarations of its fusions. */
void subject_complete(Subject *s);

bool subject_validate(const Subject *s, Error *error);

static inline bool subject_has_fusions(const Subject *s) {
    return (s->accepts | s->always) & FUSION_FLAGS;
}

static inline bool subject_is_emulated(const Subject *s) {
    return s->emulated_architecture != 0;
}

static inline bool subject_needs_gpu(const Subject *s) {
    return s->device == NC_CUDA && !subject_is_emulated(s);
}

/* Whether it takes only the one in `eps`. */
static inline bool subject_has_own_eps(const Subject *s) {
    return s->eps != 0 || (s->traits & HAS_NO_EPS);
}

/* The call flags that have a meaning for this subject in this op. */
uint64_t subject_flags_for(const Subject *s, Op op);

/* Those of them that the subject takes. */
uint64_t subject_takes(const Subject *s, Op op);

/* Those under `always`, and what they imply unless it is under `accepts`. */
uint64_t subject_always(const Subject *s);

/* Whether cols_multiple, max_cols and the list of cols limit the size of this op's groups. */
bool subject_limits_width(const Subject *s, Op op);

/* The least width that it takes from `width` on, or else the greatest. */
int64_t subject_nearest_width(const Subject *s, Op op, int64_t width);

/* Whether it takes only some numbers of channels or groups in this op. */
bool subject_lists_channels(const Subject *s, Op op);

/* The call flags that a subject must take to be given this case. */
uint64_t case_needs(const Case *c);

/* Whether the case is within what the subject declares; if not, `why` says what is outside. */
bool subject_admits(const Subject *s, const Case *c, Error *why);

/* The subject as an edition draws cases for it: without the later ops and flags that it merely
 * accepts. It keeps those in `always`, those ops that are `asked` for, and its only ops. */
Subject subject_in_edition(const Subject *s, int edition, OpSet asked);

/* What the subject does not declare of all that an edition has; empty if there is nothing. */
LongText subject_unchecked(const Subject *s, int edition);
