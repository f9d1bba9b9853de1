#include "model/case.h"

#include <inttypes.h>

#include "base/hash.h"
#include "model/patterns.h"

Case case_plain(Op op, Dtype dtype, const Shape *shape) {
    return (Case){.shape = *shape,
                  .groups = 1,
                  .seed = DEFAULT_SEED,
                  .eps = DEFAULT_EPS,
                  .momentum = DEFAULT_MOMENTUM,
                  .dropout = DEFAULT_DROPOUT,
                  .op = op,
                  .dtype = dtype,
                  .axis = OPS[op].by_rows ? shape->rank - 1 : 0};
}

static bool validate_groups(const Case *c, Error *error) {
    int64_t channels = c->shape.dims[1];
    if (c->groups >= 1 && channels % c->groups == 0)
        return true;
    int64_t below = 1;
    int64_t above = channels;
    for (int64_t small = 1; small * small <= channels; small++) {
        const int64_t pair[] = {small, channels / small};
        if (channels % small)
            continue;
        for (int i = 0; i < COUNT_OF(pair); i++) {
            if (pair[i] < c->groups)
                below = MAX(below, pair[i]);
            if (pair[i] > c->groups)
                above = MIN(above, pair[i]);
        }
    }
    error_set(error, "--groups %" PRId64 " does not divide %" PRId64 " channels; try %" PRId64,
              c->groups, channels, below);
    if (above != below)
        APPEND(error->text, " or %" PRId64, above);
    return false;
}

static bool validate_shape(const Case *c, Error *error) {
    const OpInfo *op = &OPS[c->op];
    const Shape *shape = &c->shape;
    if (shape->rank < op->least_rank)
        return FAIL(error, "%s needs at least %d axes, and %s has %d; try a shape such as 2,4,8",
                    op->name, op->least_rank, shape_text(shape).text, shape->rank);
    if (c->axis < 0 || c->axis >= shape->rank)
        return FAIL(error, "--axis %d is not an axis of %s; use 0 to %d", c->axis,
                    shape_text(shape).text, shape->rank - 1);
    if (shape_product(shape, op->by_rows ? c->axis : 1, shape->rank) == 0)
        return FAIL(error, "%s of %s has nothing to normalize; only an outer size may be 0",
                    op->name, shape_text(shape).text);
    if (case_has(c, OPT_ROW_GROUPS) && case_view(c).G == 0)
        return FAIL(error,
                    "row-groups needs at least one group; only an axis before them may be 0");
    return c->op != GROUP_NORM || validate_groups(c, error);
}

static bool validate_quantizer(const Case *c, Error *error) {
    const DtypeInfo *format = &DTYPES[c->own_dtype[Y] - 1];
    int64_t cols = case_view(c).group_size;
    if (c->scale_block < 0 || cols % case_scale_block(c))
        return FAIL(error, "blocks of %" PRId64 " do not fill a row of %" PRId64 "; change either",
                    case_scale_block(c), cols);
    if (format->is_packed && (!OPS[c->op].by_rows || cols % 2 || c->channels_last))
        return FAIL(error, "%s is packed in pairs along a row; use an even width", format->name);
    return (c->y_limit >= 0 && c->y_limit <= format->largest_code) ||
           FAIL(error, "limit %g is out of range; %s goes up to %g", c->y_limit, format->name,
                format->largest_code);
}

static bool validate_fusions(const Case *c, Error *error) {
    if (case_has(c, OPT_ROW_GROUPS) && c->axis < 2)
        return FAIL(
            error, "row-groups needs an axis of rows and one of groups; try a shape such as 2,4,8");
    if (!(c->dropout > 0 && c->dropout < 1))
        return FAIL(error, "p %g is out of range; use a chance between 0 and 1", c->dropout);
    if (case_has(c, OPT_DROPOUT) && c->tile)
        return FAIL(error, "a mask that the kernel draws does not repeat; leave out tile");
    return !case_has_any(c, QUANTIZERS) || validate_quantizer(c, error);
}

bool case_validate(const Case *c, Error *error) {
    if (!validate_shape(c, error))
        return false;
    if (c->eps != 0 && !(c->eps >= LEAST_EPS && c->eps <= MOST_EPS))
        return FAIL(error, "eps %g is out of range; use 0, or 1e-30 to 1e6, such as 1e-5", c->eps);
    if (!(c->momentum >= 0 && c->momentum <= 1))
        return FAIL(error, "momentum %g is out of range; use 0 to 1", c->momentum);
    View view = case_view(c);
    if (case_has(c, OPT_RUNNING) && !case_frozen(c) && (view.group_size < 2 || !view.elements))
        return FAIL(error, "a running variance needs two values in each group; enlarge the shape");
    FOR_EACH_TENSOR (tensor, case_padded(c))
        if (c->pad[tensor] > MOST_SHORT_PAD && view.groups > MOST_IN_LONG_PADS / c->pad[tensor])
            return FAIL(error, "the pads of %s come to over %s elements; use fewer rows",
                        TENSOR_NAMES[tensor], count_text(MOST_IN_LONG_PADS).text);
    if (c->tile < 0 || (c->tile && OPS[c->op].by_rows && c->axis == 0))
        return FAIL(error, "tile repeats along a first axis that is not normalized; leave it out");
    return !case_has_any(c, FUSIONS) || validate_fusions(c, error);
}

View case_view(const Case *c) {
    const Shape *shape = &c->shape;
    View v = {.G = 1, .S = 1};
    if (OPS[c->op].by_rows) {
        bool has_groups = case_has(c, OPT_ROW_GROUPS) && c->axis > 0;
        v.N = shape_product(shape, 0, c->axis - has_groups);
        v.G = has_groups ? shape->dims[c->axis - 1] : 1;
        v.D = shape_product(shape, c->axis, shape->rank);
    } else {
        v.N = shape->dims[0];
        v.G = c->op == GROUP_NORM ? c->groups : shape->dims[1];
        v.D = shape->dims[1] / v.G;
        v.S = shape_product(shape, 2, shape->rank);
    }
    bool across = OPS[c->op].across_batch;
    v.groups = across ? v.G : v.N * v.G;
    v.group_size = (across ? v.N : 1) * v.D * v.S;
    v.parameters = v.G * v.D;
    v.elements = v.groups * v.group_size;
    return v;
}

int64_t case_elements(const Case *c) {
    return shape_product(&c->shape, 0, c->shape.rank);
}

Case case_block(const Case *c) {
    Case block = *c;
    if (c->tile)
        block.shape.dims[0] = c->tile;
    block.tile = 0;
    return block;
}

bool case_frozen(const Case *c) {
    return case_has(c, OPT_INFERENCE) && case_has(c, OPT_RUNNING);
}

int64_t case_scale_block(const Case *c) {
    if (!case_has(c, OPT_QUANT_BLOCKS))
        return MAX(case_view(c).group_size, 1);
    return c->scale_block ? c->scale_block : SCALE_FORMATS[c->scale_format].usual_block;
}

double case_y_limit(const Case *c) {
    return c->y_limit != 0 ? c->y_limit : DTYPES[c->own_dtype[Y] - 1].largest_code;
}

TensorSet case_padded(const Case *c) {
    TensorSet padded = 0;
    FOR_EACH_TENSOR (tensor, X_SHAPED_TENSORS)
        padded |= c->pad[tensor] ? TENSOR(tensor) : 0;
    return padded;
}

TensorSet case_patterned(const Case *c) {
    TensorSet patterned = 0;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        patterned |= c->pattern[tensor] ? TENSOR(tensor) : 0;
    return patterned;
}

bool case_is_mild(const Case *c) {
    return !case_patterned(c) && c->fill != FILL_OFFSET && c->fill != FILL_PLATEAU &&
           c->fill != FILL_CONSTANT && c->fill != FILL_RANGE;
}

bool case_is_finite(const Case *c) {
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        if (!pattern_is_finite(c->pattern[tensor]))
            return false;
    return true;
}

uint64_t case_call_hash(const Case *c) {
    const uint64_t fields[] = {c->op,
                               c->dtype,
                               (uint64_t)c->axis,
                               (uint64_t)c->groups,
                               c->options,
                               c->channels_last,
                               c->unaligned,
                               c->unguarded,
                               (uint64_t)c->tile,
                               bits_of(c->momentum)};
    uint64_t hash = hash_bytes(0, c->shape.dims, sizeof(int64_t) * (size_t)c->shape.rank);
    hash = hash_bytes(hash, fields, sizeof fields);
    uint8_t short_pads[FIRST_EDITION_TENSOR_COUNT];
    for (int tensor = 0; tensor < FIRST_EDITION_TENSOR_COUNT; tensor++)
        short_pads[tensor] = (uint8_t)c->pad[tensor];
    hash = hash_bytes(hash, short_pads, sizeof short_pads);
    /* The hash orders a suite, so what the first edition lacked counts only where it is used. */
    FOR_EACH_TENSOR (tensor, ALL_TENSORS) {
        bool is_hashed =
            (TENSOR(tensor) & FIRST_EDITION_TENSORS) && c->pad[tensor] <= MOST_SHORT_PAD;
        unsigned pad = is_hashed ? 0 : (unsigned)c->pad[tensor];
        if (pad || c->own_dtype[tensor])
            hash = hash_mix(hash_mix(hash_mix(hash, tensor), pad), c->own_dtype[tensor]);
    }
    if (!case_has_any(c, FUSIONS))
        return hash;
    const uint64_t of_fusions[] = {c->scale_format, (uint64_t)c->scale_block, bits_of(c->y_limit),
                                   bits_of(c->dropout)};
    return hash_bytes(hash_bytes(hash, of_fusions, sizeof of_fusions), c->broadcast,
                      sizeof c->broadcast);
}

bool cases_are_identical(const Case *a, const Case *b) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a wrong no is allowed
    return memcmp(a, b, sizeof *a) == 0;
}

int case_compare(const Case *a, const Case *b) {
    const uint64_t keys[][2] = {{(uint64_t)case_elements(a), (uint64_t)case_elements(b)},
                                {a->op, b->op},
                                {a->dtype, b->dtype}};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    /* A sweep of seeds would spend most of its sort on hashing one call. */
    Case b_on_data_of_a = *b;
    b_on_data_of_a.fill = a->fill;
    b_on_data_of_a.seed = a->seed;
    b_on_data_of_a.eps = a->eps;
    bool is_one_call = cases_are_identical(a, &b_on_data_of_a);
    const uint64_t ties[][2] = {
        {is_one_call ? 0 : case_call_hash(a), is_one_call ? 0 : case_call_hash(b)},
        {a->fill, b->fill},
        {a->seed, b->seed},
        {bits_of(a->eps), bits_of(b->eps)},
        {a->history, b->history}};
    for (int i = 0; i < COUNT_OF(ties); i++)
        if (ties[i][0] != ties[i][1])
            return ties[i][0] < ties[i][1] ? -1 : 1;
    return memcmp(a->pattern, b->pattern, sizeof a->pattern);
}
