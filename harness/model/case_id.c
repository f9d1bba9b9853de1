/* A case as one shell-safe word, and back. Users store ids, so the grammar only ever grows. */
#include <inttypes.h>
#include <string.h>

#include "model/case.h"
#include "model/case_tensors.h"

const char *const OPTION_NAMES[OPTION_COUNT] = {
    "no-gamma", "no-beta",  "beta", "no-dx",    "no-dgamma",     "no-dbeta", "inference",
    "running",  "residual", "dsum", "in-place", "in-place-grad", "stream",   "guard-start"};

/* A set that holds every tensor it could is written as the bare key. */
static void append_tensors(CaseId *id, const char *key, TensorSet tensors, TensorSet all) {
    if (tensors && tensors == all)
        APPEND(id->text, "/%s", key);
    else if (tensors)
        APPEND(id->text, "/%s=%s", key, tensors_text(tensors, ",").text);
}

CaseId case_id(const Case *c) {
    CaseId id;
    SET_TEXT(id.text, "%s/%s/%s", OPS[c->op].name, DTYPES[c->dtype].name,
             shape_text(&c->shape).text);
    if (OPS[c->op].by_rows && c->axis != c->shape.rank - 1)
        APPEND(id.text, "/axis=%d", c->axis);
    if (c->groups != 1)
        APPEND(id.text, "/groups=%" PRId64, c->groups);
    if (c->eps != DEFAULT_EPS)
        APPEND(id.text, "/eps=%s", number_text(c->eps).text);
    if (c->momentum != DEFAULT_MOMENTUM)
        APPEND(id.text, "/momentum=%s", number_text(c->momentum).text);
    for (int option = 0; option < OPTION_COUNT; option++)
        if (c->options >> option & 1)
            APPEND(id.text, "/%s", OPTION_NAMES[option]);
    TensorSet present = case_tensors(c, 0);
    append_tensors(&id, "channels-last", c->channels_last, present & X_SHAPED_TENSORS);
    TensorSet padded = case_padded(c);
    FOR_EACH_TENSOR (tensor, padded)
        APPEND(id.text, "%s%s:%d", tensor == first_tensor(padded) ? "/pad=" : ",",
               TENSOR_NAMES[tensor], c->pad[tensor]);
    append_tensors(&id, "unaligned", c->unaligned, present);
    append_tensors(&id, "unguarded", c->unguarded, present);
    if (c->tile)
        APPEND(id.text, "/tile=%" PRId64, c->tile);
    APPEND(id.text, "/fill=%s/seed=%" PRIu64, FILL_NAMES[c->fill], c->seed);
    return id;
}

uint64_t case_hash(const Case *c) {
    CaseId id = case_id(c);
    return hash_bytes(0, id.text, strlen(id.text));
}

/* Reads "x,dy", or "x:8,dy:16" when `amounts` is given. No list stands for every tensor. */
static bool parse_tensors(char *list, TensorSet *tensors, uint8_t *amounts, Error *error) {
    *tensors = list ? 0 : ALL_TENSORS;
    while (list) {
        char *amount = strsep(&list, ",");
        const char *name = amounts ? strsep(&amount, ":") : amount;
        int tensor = 0;
        int64_t elements = 0;
        if (!parse_name(name, "tensor", TENSOR_NAMES, TENSOR_COUNT, &tensor, error))
            return false;
        *tensors |= TENSOR(tensor);
        if (!amounts)
            continue;
        if (!amount || !parse_integer(amount, &elements) || elements < 1 || elements > UINT8_MAX)
            return FAIL(error, "pad takes 1 to 255 elements for each tensor, such as pad=x:8,y:16");
        amounts[tensor] = (uint8_t)elements;
    }
    return true;
}

enum { AXIS, GROUPS, EPS, MOMENTUM, PAD, TILE, FILL, SEED, LAST, UNALIGNED, UNGUARDED, KEY_COUNT };
static const char *const KEYS[KEY_COUNT] = {"axis",          "groups",    "eps",      "momentum",
                                            "pad",           "tile",      "fill",     "seed",
                                            "channels-last", "unaligned", "unguarded"};

static bool parse_value(Case *c, int key, char *value, Error *error) {
    int64_t axis = 0;
    TensorSet padded = 0;
    bool read = false;
    switch (key) {
    case FILL:
        c->fill = FILL_GIVEN;
        return strcmp(value, FILL_NAMES[FILL_GIVEN]) == 0 || fill_parse(value, &c->fill, error);
    case PAD:
        return parse_tensors(value, &padded, c->pad, error);
    case LAST:
        return parse_tensors(value, &c->channels_last, NULL, error);
    case UNALIGNED:
        return parse_tensors(value, &c->unaligned, NULL, error);
    case UNGUARDED:
        return parse_tensors(value, &c->unguarded, NULL, error);
    case AXIS:
        read = parse_integer(value, &axis) && axis >= -NC_MAX_RANK && axis <= NC_MAX_RANK;
        c->axis = (int)(axis < 0 ? axis + c->shape.rank : axis);
        break;
    case GROUPS:
    case TILE:
        read = parse_integer(value, key == GROUPS ? &c->groups : &c->tile);
        break;
    case SEED:
        read = parse_unsigned(value, &c->seed);
        break;
    default:
        read = parse_finite(value, key == EPS ? &c->eps : &c->momentum);
    }
    return read || FAIL(error, "'%s' is no value for %s; give a number", value, KEYS[key]);
}

static bool parse_part(Case *c, char *part, uint32_t *seen, Error *error) {
    const char *names[KEY_COUNT + OPTION_COUNT];
    memcpy(names, KEYS, sizeof KEYS);
    memcpy(names + KEY_COUNT, OPTION_NAMES, sizeof OPTION_NAMES);
    char *value = part;
    int key = 0;
    if (!parse_name(strsep(&value, "="), "part", names, COUNT_OF(names), &key, error))
        return false;
    if (*seen >> key & 1)
        return FAIL(error, "%s is given twice; keep one", names[key]);
    *seen |= 1U << key;
    if (key >= KEY_COUNT) {
        c->options |= 1U << (key - KEY_COUNT);
        return !value || FAIL(error, "%s takes no value; write it alone", names[key]);
    }
    if (!value && key < LAST)
        return FAIL(error, "%s needs a value; write %s=...", names[key], names[key]);
    return parse_value(c, key, value, error);
}

/* An id that asks for something its call cannot have is a mistake, not to be passed over. */
static bool tidy_without_loss(Case *c, Error *error) {
    Case asked = *c;
    case_tidy(c);
    unsigned lost = asked.options & ~c->options;
    const char *part = lost                                    ? OPTION_NAMES[__builtin_ctz(lost)]
                       : asked.axis != c->axis                 ? KEYS[AXIS]
                       : asked.groups != c->groups             ? KEYS[GROUPS]
                       : asked.momentum != c->momentum         ? KEYS[MOMENTUM]
                       : case_padded(&asked) & ~case_padded(c) ? KEYS[PAD]
                       : asked.channels_last && !c->channels_last ? KEYS[LAST]
                       : asked.unaligned && !c->unaligned         ? KEYS[UNALIGNED]
                                                                  : NULL;
    return !part || FAIL(error, "%s has no meaning in this call; leave it out", part);
}

static bool parse_parts(char *rest, Case *c, Error *error) {
    const char *op_text = strsep(&rest, "/");
    const char *dtype_text = strsep(&rest, "/");
    const char *dims = strsep(&rest, "/");
    if (!dims)
        return FAIL(error, "an id starts with op, dtype and shape, such as layer_norm/f32/4x8");
    Op op;
    Dtype dtype;
    Shape shape;
    if (!op_parse(op_text, &op, error) || !dtype_parse(dtype_text, &dtype, error) ||
        !parse_shape(dims, &shape, error))
        return false;
    *c = case_plain(op, dtype, &shape);
    for (uint32_t seen = 0; rest;)
        if (!parse_part(c, strsep(&rest, "/"), &seen, error))
            return false;
    return tidy_without_loss(c, error) && case_validate(c, error);
}

bool case_parse(const char *id, Case *c, Error *error) {
    CaseId copy;
    if (strlen(id) >= sizeof copy.text)
        return FAIL(error, "case id '%.40s...' is too long; copy one from a report", id);
    SET_TEXT(copy.text, "%s", id);
    return parse_parts(copy.text, c, error) || FAIL(error, "case id '%s': %s", id, error->text);
}

static bool add_parts(Case *c, const char *options, Error *error) {
    CaseId copy;
    SET_TEXT(copy.text, "%s", options);
    uint32_t seen = 0;
    for (char *rest = *options ? copy.text : NULL; rest;)
        if (!parse_part(c, strsep(&rest, "/"), &seen, error))
            return false;
    return true;
}

bool options_are_known(const char *options, Error *error) {
    Case c = case_plain(LAYER_NORM, F32, &(Shape){1, {1}});
    return add_parts(&c, options, error);
}

bool case_add_options(Case *c, const char *options, Error *error) {
    return add_parts(c, options, error) && tidy_without_loss(c, error);
}
