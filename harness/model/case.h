/* A case is one call of a subject, as plain data. With the subject's conventions it fixes every
 * shape, stride and input bit. */
#pragma once

#include "base/parse.h"
#include "model/dtypes.h"
#include "model/tensors.h"

/* Ids leave out these values, so they must never change. */
#define DEFAULT_EPS 1e-5
#define DEFAULT_MOMENTUM 0.1
#define DEFAULT_SEED 1

/* In the order of OPTION_NAMES, which is their order in an id. */
enum {
    OPT_NO_GAMMA = 1 << 0,
    OPT_NO_BETA = 1 << 1,
    OPT_RMS_BETA = 1 << 2,
    OPT_NO_DX = 1 << 3,
    OPT_NO_DGAMMA = 1 << 4,
    OPT_NO_DBETA = 1 << 5,
    OPT_INFERENCE = 1 << 6,
    OPT_RUNNING = 1 << 7,
    OPT_RESIDUAL = 1 << 8,
    OPT_DSUM = 1 << 9,
    OPT_IN_PLACE = 1 << 10,
    OPT_IN_PLACE_GRAD = 1 << 11,
    OPT_STREAM = 1 << 12,
    OPT_GUARD_START = 1 << 13,
    OPTION_COUNT = 14
};
extern const char *const OPTION_NAMES[OPTION_COUNT];

typedef struct {
    Shape shape;
    int64_t groups; /* group norm; 1 for the others */
    int64_t tile;   /* if not 0, the inputs repeat after this many entries of the first axis */
    uint64_t seed;
    double eps, momentum;
    Op op;
    Dtype dtype;
    Fill fill;
    int axis; /* layer and RMS norm; 0 for the others */
    unsigned options;
    TensorSet channels_last, unaligned;
    TensorSet unguarded;       /* these get wide canaries in place of an unmapped neighbour */
    uint8_t pad[TENSOR_COUNT]; /* elements between one row and the next */
} Case;

/* The plain call, with every default. */
Case case_plain(Op op, Dtype dtype, const Shape *shape);

/* Drops what has no meaning for the op or the other options, so that one call has one id. */
void case_tidy(Case *c);

bool case_validate(const Case *c, Error *error);

/* Every op sees x as (N, G, D, S). A group is D * S elements of one sample, or of all N in batch
 * norm, and gamma spans G * D. */
typedef struct {
    int64_t N, G, D, S;
    int64_t groups, group_size, parameters, elements;
} View;

View case_view(const Case *c);
int64_t case_elements(const Case *c);
Case case_block(const Case *c);  /* the part that a tiled case repeats; otherwise the case */
bool case_frozen(const Case *c); /* the running statistics are used in place of x's own */
TensorSet case_padded(const Case *c);

typedef struct {
    char text[640];
} CaseId;

CaseId case_id(const Case *c);
bool case_parse(const char *id, Case *c, Error *error);

/* Options as an id has them, such as "inference/no-gamma". Adding fails if one has no meaning. */
bool options_are_known(const char *options, Error *error);
bool case_add_options(Case *c, const char *options, Error *error);

/* Small cases come first, and those that differ only in their data stay together. */
int case_compare(const Case *a, const Case *b);
uint64_t case_hash(const Case *c); /* of its id */

/* The same for cases that differ only in fill, eps and seed, so that compiled code fits both. */
uint64_t case_call_hash(const Case *c);
