/* The features that a case combines. Suites cover their levels in pairs, as real faults need two
 * things at once: a width with a remainder and a mean that is not zero, say. */
#pragma once

#include "base/random.h"
#include "plan/plan.h"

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
    F_RESIDUAL, /* 2 adds dsum */
    F_RMS_BETA,
    F_RUNNING,
    F_STREAM,
    F_GUARD,
    FEATURE_COUNT,
    FIRST_OPTION = F_AFFINE
} Feature;

enum { MOST_LEVELS = 24, ANY = 255 };
/* Where a size lies in its band, from one power of two to the next. */
enum { AT_POWER, ABOVE_POWER, BELOW_POWER, ANY_ODD, ANY_EVEN, VECTOR_MULTIPLE, MODEL_WIDTH, KINDS };
enum { TOP_ROWS = 16, ROWS_NEAR_PROCESSORS, ROWS_NONE };
enum { DENSE, PADDED_ALIKE, PADDED_APART, ALL_LAST, MIXED_LAYOUTS, LAYOUTS };
enum { ALIGNED, ALL_UNALIGNED, ONE_UNALIGNED, ODD_STRIDES, ALIGNMENTS };

typedef struct {
    uint8_t of[FEATURE_COUNT];
} Levels;

typedef struct {
    const Subject *subject;
    const Request *request;
    uint32_t levels[FEATURE_COUNT]; /* the set that each feature may take */
    int64_t most_drawn;             /* elements; a larger case is tiled */
    int64_t most_elements;
    uint64_t seed;
    Random random;
    Error rejected; /* why the last draw was no case for this subject */
} Space;

/* Each request of a plan has its own `stream`. */
void space_open(Space *space, const Subject *subject, const Request *request, uint64_t seed,
                uint64_t stream);

int64_t space_below(Space *space, int64_t bound);

Levels levels_any(void);
Levels levels_plain(void); /* any shape and data, in the plainest call that the subject takes */

/* Replaces each ANY with a level. An option is on with a chance of `percent`. */
void levels_draw(Space *space, Levels *levels, int percent);

/* Sets the shape, axis and groups of a case whose op is set. False if the levels allow none. */
bool draw_shape(Space *space, Levels *levels, Case *c);

/* Sets the axis and groups of a case whose shape is given. */
void draw_axis_and_groups(Space *space, Case *c);

/* Tiles a case so that about `most` elements are drawn. False if its shape does not allow it. */
bool tile_case(Case *c, int64_t most);

/* Sets the fill, eps and seed alone. False if the result is not for this subject. */
bool draw_data(Space *space, const Levels *levels, Case *c);

/* Sets the data and options of a case that has its shape, and rewrites `levels` to what the case
 * really has. False if the result is not for this subject. */
bool draw_call(Space *space, Levels *levels, Case *c);

/* Both of those. */
bool draw_case(Space *space, Levels *levels, Case *c);

/* Roughly the time that a case takes, counted in elements. */
int64_t case_cost(const Case *c);
