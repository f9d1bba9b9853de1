/* The features that a case combines. Suites cover their levels in pairs, as real faults need two
 * things at once: a width with a remainder and a mean that is not zero, say. */
#pragma once

#include "base/random.h"
#include "model/subject.h"
#include "plan/request.h"

typedef enum {
    F_OP,
    F_DTYPE,
    F_FILL,
    F_EPS,
    F_WIDTH, /* log2 of a group's size */
    F_WIDTH_KIND,
    F_ROWS, /* log2 of the number of groups, or ROWS_... */
    F_ROWS_KIND,
    F_RANK,
    F_SPLIT, /* 1 if a group spans several axes that are longer than 1 */
    /* From here on, level 0 is the plain call. */
    F_AFFINE, /* bit 0: no gamma; bit 1: no beta */
    F_GRADS,  /* the same for dx, dgamma and dbeta */
    F_INFERENCE,
    F_LAYOUT,
    F_ALIGNMENT,
    F_IN_PLACE,
    F_IN_PLACE_GRAD,
    F_RESIDUAL,
    F_RMS_BETA,
    F_RUNNING,
    F_STREAM,
    F_GUARD,
    F_ADDED, /* the first of those that stand for one added option each */
    FEATURE_COUNT = F_ADDED + OPTION_COUNT - FIRST_ADDED_OPTION,
    FIRST_OPTION = F_AFFINE,
    FIRST_FUSION = F_ADDED + OPT_ROW_SCALE - FIRST_ADDED_OPTION
} Feature;

enum { MOST_LEVELS = 32, ANY = 255 };
_Static_assert((int)FILL_COUNT <= MOST_LEVELS, "a set of levels has 32 bits");
#define PLAIN_LEVEL 1U /* the set of level 0 alone */

/* Where a size lies in its band, from one power of two to the next. */
enum { AT_POWER, ABOVE_POWER, BELOW_POWER, ANY_ODD, ANY_EVEN, VECTOR_MULTIPLE, MODEL_WIDTH, KINDS };
enum { TOP_ROWS = 16, ROWS_NEAR_PROCESSORS, ROWS_NONE };
enum { DENSE, PADDED_ALIKE, PADDED_APART, ALL_LAST, MIXED_LAYOUTS, LAYOUTS };
enum { ALIGNED, ALL_UNALIGNED, ONE_UNALIGNED, ODD_STRIDES, ALIGNMENTS };
enum { NO_GAMMA_LEVEL = 1, NO_BETA_LEVEL = 2 };
enum { WITH_DSUM = 2 }; /* of F_RESIDUAL */

static inline Feature feature_of(Option added) {
    return (Feature)(F_ADDED + (int)added - FIRST_ADDED_OPTION);
}

/* What a level of a feature from FIRST_OPTION on gives a call. */
OptionSet level_options(Feature feature, int level);

typedef struct {
    uint8_t of[FEATURE_COUNT];
} Levels;

typedef struct {
    const Subject *subject;
    const Request *request;
    uint32_t levels[FEATURE_COUNT]; /* the set that each may take; empty if it plays no part */
    Feature feature_count;          /* those from here on play no part */
    int fusion_count;               /* of those that the subject may leave out */
    int64_t most_drawn;             /* elements; a larger case is tiled */
    int64_t most_elements;
    uint64_t seed;
    int edition;
    Random random;
    Error rejected; /* why the last draw was no case for this subject */
} Space;

/* Such a subject is a library, in which all the cases of each fusion would crowd out the rest. */
static inline bool has_many_fusions(const Space *space) {
    enum { FEW_FUSIONS = 8 };
    return space->fusion_count > FEW_FUSIONS;
}

/* Each request of a plan has its own `stream`. */
void space_open(Space *space, const Subject *subject, const Request *request, uint64_t seed,
                uint64_t stream);

int64_t space_below(Space *space, int64_t bound); /* a random number */
int space_pick(Space *space, uint64_t set);       /* a random member, or 0 if there is none */
double space_eps(const Space *space, int level);

Levels levels_any(void);
Levels levels_plain(void); /* any shape and data, in the plainest call that the subject takes */

/* Replaces each ANY with a level. An option is on with a chance of `percent`. */
void levels_draw(Space *space, Levels *levels, int percent);
