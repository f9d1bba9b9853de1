/* A case is one call of a subject, as plain data. With the subject's conventions it fixes every
 * shape, stride and input bit. */
#pragma once

#include "model/dtypes.h"
#include "model/fills.h"
#include "model/histories.h"
#include "model/options.h"
#include "model/scale_formats.h"
#include "model/shape.h"

/* Ids leave out these values, so they must never change. */
#define DEFAULT_EPS 1e-5
#define DEFAULT_MOMENTUM 0.1
#define DEFAULT_SEED 1
#define DEFAULT_DROPOUT 0.1

/* Kernels hold eps in f32, where it must be zero or a normal number. */
#define LEAST_EPS 1e-30
#define MOST_EPS 1e6

typedef struct {
    Shape shape;
    int64_t groups; /* group norm; 1 for the others */
    int64_t tile;   /* if not 0, the inputs repeat after this many entries of the first axis */
    uint64_t seed;
    double eps, momentum;
    Op op;
    Dtype dtype;
    Fill fill;
    int axis;          /* the first that is normalized, in ops on rows; 0 for the others */
    OptionSet options; /* those that have a word */
    TensorSet channels_last, unaligned;
    TensorSet unguarded;             /* these get wide canaries in place of an unmapped neighbour */
    int32_t pad[TENSOR_COUNT];       /* elements between one row and the next */
    uint8_t own_dtype[TENSOR_COUNT]; /* 1 + its Dtype, or 0 where x's dtype decides it */
    uint8_t pattern[TENSOR_COUNT];   /* of an input */
    History history;

    uint8_t broadcast[TENSOR_COUNT]; /* 1 + an operand's Broadcast, or 0 for its usual one */
    ScaleFormat scale_format;
    int64_t scale_block; /* or 0 for the format's usual one */
    double y_limit;      /* or 0 for the largest code of y's dtype */
    double dropout;
} Case;

static inline bool case_has(const Case *c, Option option) {
    return c->options & OPTION(option);
}

static inline bool case_has_any(const Case *c, OptionSet options) {
    return c->options & options;
}

/* The plain call, with every default. */
Case case_plain(Op op, Dtype dtype, const Shape *shape);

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
int64_t case_scale_block(const Case *c); /* the columns that share a computed scale */
double case_y_limit(const Case *c);      /* of a quantized case: qmax */
TensorSet case_padded(const Case *c);
TensorSet case_patterned(const Case *c);
bool case_is_finite(const Case *c); /* no pattern puts a NaN or an infinity in an input */
bool case_is_mild(const Case *c); /* nothing in its values is made to cancel, overflow or vanish */

/* For short cuts. It is quick, and may say no to cases that are equal. */
bool cases_are_identical(const Case *a, const Case *b);

/* Small cases come first, and those that differ only in their data stay together. */
int case_compare(const Case *a, const Case *b);

/* The same for cases that differ only in their data, eps and history, so that compiled code fits
 * both. */
uint64_t case_call_hash(const Case *c);

/* The first edition's pads fit a byte. A longer one is a slice of a larger tensor, of which a
 * case has few rows: its gaps take memory too. */
enum { MOST_SHORT_PAD = 255, MOST_PAD = 1 << 20, MOST_IN_LONG_PADS = 1 << 24 };
