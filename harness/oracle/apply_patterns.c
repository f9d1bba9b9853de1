/* Case ids promise the same data in every release: add patterns, but never change one. */

#include "oracle/apply_patterns.h"

#include <string.h>

#include "base/hash.h"
#include "model/patterns.h"

enum { CHUNK = 1024 };

/* One tensor while its pattern is applied. A unit is a group of a tensor that is shaped like x,
 * and an entry of any other. */
typedef struct {
    const CaseData *data;
    TensorId tensor;
    uint64_t seed;
    int64_t units, unit_size;
    double large, small, spread; /* `spread` is log2 of the range of mixed scales, each way */
    double offset;
    int64_t chosen; /* the one element that is not finite */
} Target;

typedef struct {
    int64_t index, unit, in_unit;
} Place;

static Place place_of(const Target *target, int64_t index) {
    const View *v = &target->data->view;
    if (TENSORS[target->tensor].extent != LIKE_X)
        return (Place){index, index, 0};
    int64_t run = v->D * v->S;
    if (!OPS[target->data->c.op].across_batch)
        return (Place){index, index / run, index % run};
    return (Place){index, index / run % v->G, index / run / v->G * run + index % run};
}

static int64_t drawn_below(const Target *target, int64_t key, int64_t bound) {
    return (int64_t)(hash_mix(target->seed, (uint64_t)key) % (uint64_t)MAX(bound, 1));
}

/* Scales go as far as leaves every product that a correct kernel takes within range: x is squared
 * and rstd cubed, while the other tensors enter only once. In f16, dy is as loss scaling leaves it.
 */
static void choose_scales(Target *target) {
    bool is_squared =
        TENSOR(target->tensor) &
        (TENSOR(X) | TENSOR(RESIDUAL) | RUNNING_STATISTICS | TENSOR(ROW_SCALE) | TENSOR(PRE_SCALE) |
         TENSOR(PRE_BIAS) | TENSOR(PRE_SKIP) | TENSOR(X1) | TENSOR(GATE));
    bool is_incoming = TENSOR(target->tensor) & INCOMING_GRADIENTS;
    /* A power of two is added without rounding, so that even a very long sum does not lean. */
    static const double OFFSETS[X_DTYPE_COUNT] = {0x1p26, 0x1p12, 0x1p8, 0x1p5};
    target->offset = OFFSETS[target->data->c.dtype];
    bool is_wide_residual =
        target->tensor == RESIDUAL && case_has(&target->data->c, OPT_F32_RESIDUAL);
    if (target->data->c.dtype == F16 && !is_wide_residual) {
        target->large = is_incoming ? 0x1p14 : 0x1p10;
        target->small = is_squared ? 0x1p-12 : 0x1p-16;
        target->spread = 6;
    } else {
        target->large = is_squared ? 0x1p30 : 0x1p60;
        target->small = is_squared ? 0x1p-30 : 0x1p-70;
        target->spread = 20;
    }
    /* A large step leaves only subnormal codes, and a small global scale only subnormal scales. The
     * other way round, nearly all saturate. */
    if (target->tensor == Y_SCALE || target->tensor == GLOBAL_SCALE) {
        const DtypeInfo *codes =
            &DTYPES[target->tensor == Y_SCALE ? tensor_dtype(&target->data->c, 0, Y) : E4M3];
        double range = MAX(codes->largest_code / codes->least, 4);
        target->large = target->tensor == Y_SCALE ? range : 16;
        target->small = 1 / (target->tensor == Y_SCALE ? 16 : range);
    }
}

/* Kernels treat the ends of a row apart from its middle, so each gets a third of the seeds. */
static int64_t end_or_middle(const Target *target, int64_t size) {
    const int64_t choices[] = {0, size - 1, drawn_below(target, -1, size)};
    return choices[drawn_below(target, -2, COUNT_OF(choices))];
}

/* Padding comes last, so the last unit is always zero, and the first never. */
static bool is_zeroed(const Target *target, int64_t unit) {
    return unit == target->units - 1 || (unit > 0 && drawn_below(target, unit, 2));
}

/* As in a language model's activations, it is the same column in every row; but the first row has
 * it first, like the corner of an image. */
static bool is_outlier(const Target *target, Place at) {
    if (target->unit_size == 1)
        return at.unit == end_or_middle(target, target->units);
    return at.in_unit == (at.unit ? end_or_middle(target, target->unit_size) : 0);
}

/* Up to 16 ones in the first half of each group and as many minus ones in the second, so that its
 * sums are exact even in bf16. */
static double sparse_in_group(const Target *target, Place at) {
    int64_t ones = MIN(target->unit_size / 2 * 2, 32);
    if (!ones)
        return 1;
    int64_t stretch = ((at.in_unit + 1) * ones - 1) / target->unit_size;
    int64_t first = stretch * target->unit_size / ones;
    int64_t length = (stretch + 1) * target->unit_size / ones - first;
    int64_t drawn = drawn_below(target, at.unit * ones + stretch, length);
    bool takes_last = stretch == ones - 1 && at.unit % 2;
    if (at.in_unit != first + (takes_last ? length - 1 : drawn))
        return 0;
    return stretch < ones / 2 ? 1 : -1;
}

/* One term in each sum of dgamma and dbeta. Every other one has it last. */
static double sparse_in_parameter(const Target *target, int64_t index) {
    const View *v = &target->data->view;
    int64_t entry = index / v->S % v->parameters;
    int64_t term = index / v->S / v->parameters * v->S + index % v->S;
    return term == (entry % 2 ? v->N * v->S - 1 : drawn_below(target, entry, v->N * v->S));
}

static double single_in_unit(const Target *target, Place at) {
    int64_t last = target->unit_size - 1;
    return at.in_unit == (at.unit % 2 ? last : drawn_below(target, at.unit, target->unit_size));
}

/* The first and last three eighths, as around a padded image or a pruned layer. */
static bool is_in_margin(const Target *target, Place at) {
    int64_t size = target->unit_size == 1 ? target->units : target->unit_size;
    int64_t place = target->unit_size == 1 ? at.unit : at.in_unit;
    return MIN(place, size - 1 - place) < size * 3 / 8;
}

/* What an earlier norm has left, after a drift that even bf16 can hold. */
static double nearly_normalized(const Target *target, Place at) {
    double size = (1 + 0x1p-8 * (target->data->c.dtype == BF16 ? 2 : 1)) /
                  (OPS[target->data->c.op].undivided ? sqrt((double)target->unit_size) : 1);
    return (drawn_below(target, at.index - at.in_unit % 2, 2) + at.in_unit) % 2 ? size : -size;
}

/* As gamma is after a few steps: within any usual tolerance of 1, and yet far past f32's rounding.
 */
static double nearly_one(const Target *target, int64_t index) {
    static const double STEPS[X_DTYPE_COUNT] = {0x1p-15, 0x1p-15, 0x1p-10, 0x1p-7};
    double step = STEPS[target->data->inputs.of[target->tensor].dtype];
    return 1 + (double)(drawn_below(target, index, 3) - 1) * step;
}

/* It has every bit of its payload set, so that rounding it as a number carries into the sign. */
static double nan_of_a_gpu(void) {
    const uint64_t bits = INT64_MAX;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double patterned(const Target *target, Pattern pattern, int64_t index, double value) {
    const double outlier = 1000;
    Place at = place_of(target, index);
    switch (pattern) {
    case PATTERN_ZERO:
        return 0;
    case PATTERN_ONE:
        return 1;
    case PATTERN_SOME_ZERO:
        return is_zeroed(target, at.unit) ? 0 : value;
    case PATTERN_POSITIVE: /* as after a ReLU */
        return MAX(value, 0);
    case PATTERN_NEGATIVE:
        return -fabs(value);
    case PATTERN_LARGE:
        return value * target->large;
    case PATTERN_SMALL:
        return value * target->small;
    case PATTERN_MIXED:
        return ldexp(value, (int)(drawn_below(target, at.unit, 2 * (int64_t)target->spread + 1) -
                                  (int64_t)target->spread));
    case PATTERN_OUTLIER:
        return is_outlier(target, at) ? copysign(outlier, value) + value : value;
    case PATTERN_NAN:
        return index == target->chosen ? nan_of_a_gpu() : value;
    case PATTERN_INF:
        return index == target->chosen ? INFINITY : value;
    case PATTERN_MINUS_INF:
        return index == target->chosen ? -INFINITY : value;
    case PATTERN_SPARSE:
        return target->tensor == DY ? sparse_in_parameter(target, index)
                                    : sparse_in_group(target, at);
    case PATTERN_RAMP: /* so that parts of a group, such as its channels, have means of their own */
        return value + 8 * ((double)at.in_unit / (double)target->unit_size - 0.5);
    case PATTERN_OFFSET:
        return value + target->offset;
    case PATTERN_MARGINS:
        return is_in_margin(target, at) ? 0 : value;
    case PATTERN_GAP:
        return 4 * at.in_unit >= target->unit_size && 4 * at.in_unit < 3 * target->unit_size
                   ? 0
                   : value;
    case PATTERN_NEAR_ONE:
        return nearly_one(target, index);
    case PATTERN_UNIFORM: /* as a layer scale begins */
        return 0.1;
    case PATTERN_NUDGED: /* a step that rounding undoes in all other entries */
        return index == drawn_below(target, -4, target->units * target->unit_size) ? value + 1
                                                                                   : value;
    case PATTERN_HALVES: /* under a step of 1, these are ties in every dtype of codes */
        return (double)drawn_below(target, index, 32) - 15.5;
    case PATTERN_ALIKE: /* as where one token is repeated */
        return (double)(drawn_below(target, at.in_unit, 4096) - 2048) / 1024;
    case PATTERN_NORMALIZED:
        return nearly_normalized(target, at);
    case PATTERN_SUBNORMAL: /* as the running variance of a dead channel becomes */
        return value * DTYPES[target->data->inputs.of[target->tensor].dtype].least / 16;
    case PATTERN_SINGLE:
        return single_in_unit(target, at);
    default: /* generate_inputs.c has drawn it standard normal */
        return value;
    }
}

static Target target_of(const CaseData *data, TensorId tensor) {
    const View *v = &data->view;
    bool like_x = TENSORS[tensor].extent == LIKE_X;
    int64_t count = data->inputs.of[tensor].count;
    Target target = {data, tensor, hash_mix(hash_mix(data->c.seed, (uint64_t)count), tensor),
                     .units = like_x ? v->groups : count, .unit_size = like_x ? v->group_size : 1};
    choose_scales(&target);
    int64_t run = like_x ? v->D * v->S : count;
    target.chosen = drawn_below(&target, -3, count / run) * run + end_or_middle(&target, run);
    return target;
}

void apply_patterns(CaseData *data) {
    FOR_EACH_TENSOR (tensor, case_patterned(&data->c)) {
        const Values *values = &data->inputs.of[tensor];
        if (!values->data || !values->count)
            continue;
        Target target = target_of(data, tensor);
        /* A value that would overflow is held just inside the range. */
        double limit = 0.9 * DTYPES[values->dtype].highest;
        double chunk[CHUNK];
        for (int64_t first = 0; first < values->count; first += CHUNK) {
            Slice slice = slice_run(first, MIN(CHUNK, values->count - first));
            values_load(values, slice, chunk);
            for (int64_t i = 0; i < slice.length; i++) {
                double value = patterned(&target, data->c.pattern[tensor], first + i, chunk[i]);
                chunk[i] = isfinite(value) ? MAX(MIN(value, limit), -limit) : value;
            }
            values_store(values, slice, chunk);
        }
    }
}
