#include "model/case_id.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "model/case_tensors.h"
#include "model/patterns.h"
#include "model/sweep.h"
#include "model/tidy_case.h"

/* A set that holds every tensor it could is written as the bare key. */
static void append_tensors(CaseId *id, const char *key, TensorSet tensors, TensorSet all) {
    if (tensors && tensors == all)
        APPEND(id->text, "/%s", key);
    else if (tensors)
        APPEND(id->text, "/%s=%s", key, tensors_text(tensors, ",").text);
}

static void append_fusions(CaseId *id, const Case *c) {
    const char *before = "/broadcast=";
    FOR_EACH_TENSOR (tensor, BROADCAST_TENSORS)
        if (c->broadcast[tensor]) {
            APPEND(id->text, "%s%s:%s", before, TENSOR_NAMES[tensor],
                   BROADCAST_NAMES[tensor_broadcast(c, tensor)]);
            before = ",";
        }
    if (c->scale_format != SCALE_F32)
        APPEND(id->text, "/scales=%s", SCALE_FORMAT_NAMES[c->scale_format]);
    if (c->scale_block)
        APPEND(id->text, "/block=%" PRId64, c->scale_block);
    if (c->y_limit != 0)
        APPEND(id->text, "/limit=%s", number_text(c->y_limit).text);
    if (c->dropout != DEFAULT_DROPOUT)
        APPEND(id->text, "/p=%s", number_text(c->dropout).text);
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
    FOR_EACH_OPTION (option, c->options)
        APPEND(id.text, "/%s", OPTIONS[option].word);
    const char *before = "/dtypes=";
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        if (c->own_dtype[tensor]) {
            APPEND(id.text, "%s%s:%s", before, TENSOR_NAMES[tensor],
                   DTYPES[tensor_dtype(c, 0, tensor)].name);
            before = ",";
        }
    append_fusions(&id, c);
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
    if (c->history)
        APPEND(id.text, "/history=%s", HISTORY_NAMES[c->history]);
    TensorSet patterned = case_patterned(c);
    FOR_EACH_TENSOR (tensor, patterned)
        APPEND(id.text, "%s%s:%s", tensor == first_tensor(patterned) ? "/values=" : ",",
               TENSOR_NAMES[tensor], PATTERN_NAMES[c->pattern[tensor]]);
    APPEND(id.text, "/fill=%s/seed=%" PRIu64, FILL_NAMES[c->fill], c->seed);
    return id;
}

uint64_t case_hash(const Case *c) {
    CaseId id = case_id(c);
    return hash_bytes(0, id.text, strlen(id.text));
}

/* Takes the next tensor from a list such as "x,dy" or "x:8,dy:16", with what follows its colon. */
static bool take_tensor(char **list, TensorId *tensor, const char **detail, Error *error) {
    char *item = strsep(list, ",");
    const char *name = detail ? strsep(&item, ":") : item;
    int index = 0;
    if (detail)
        *detail = item ? item : "";
    bool known = parse_name(name, "tensor", TENSOR_NAMES, TENSOR_COUNT, &index, error);
    *tensor = (TensorId)index;
    return known;
}

/* No list stands for every tensor. */
static bool parse_tensors(char *list, TensorSet *tensors, Error *error) {
    *tensors = list ? 0 : ALL_TENSORS;
    for (TensorId tensor = X; list; *tensors |= TENSOR(tensor))
        if (!take_tensor(&list, &tensor, NULL, error))
            return false;
    return true;
}

static bool parse_pads(char *list, Case *c, Error *error) {
    while (list) {
        TensorId tensor = X;
        const char *amount = NULL;
        int64_t elements = 0;
        if (!take_tensor(&list, &tensor, &amount, error))
            return false;
        if (!parse_integer(amount, &elements) || elements < 1 || elements > MOST_PAD)
            return FAIL(error,
                        "pad takes 1 to 1048576 elements for each tensor, such as pad=x:8,y:16");
        c->pad[tensor] = (int32_t)elements;
    }
    return true;
}

static bool parse_dtypes(char *list, Case *c, Error *error) {
    while (list) {
        TensorId tensor = X;
        const char *name = NULL;
        Dtype dtype = F32;
        if (!take_tensor(&list, &tensor, &name, error) ||
            !dtype_parse(name, DTYPE_COUNT, &dtype, error))
            return false;
        c->own_dtype[tensor] = (uint8_t)(dtype + 1);
    }
    return true;
}

static bool parse_patterns(char *list, Case *c, Error *error) {
    while (list) {
        TensorId tensor = X;
        const char *name = NULL;
        int pattern = 0;
        if (!take_tensor(&list, &tensor, &name, error) ||
            !parse_name(name, "pattern", PATTERN_NAMES, PATTERN_COUNT, &pattern, error))
            return false;
        c->pattern[tensor] = (uint8_t)pattern;
    }
    return true;
}

static bool parse_broadcasts(char *list, Case *c, Error *error) {
    while (list) {
        TensorId tensor = X;
        const char *name = NULL;
        int broadcast = 0;
        if (!take_tensor(&list, &tensor, &name, error) ||
            !parse_name(name, "broadcast", BROADCAST_NAMES, BROADCAST_COUNT, &broadcast, error))
            return false;
        bool is_usual = TENSORS[tensor].extent == BROADCAST &&
                        (Broadcast)broadcast == TENSORS[tensor].broadcast;
        c->broadcast[tensor] = is_usual ? 0 : (uint8_t)(broadcast + 1);
    }
    return true;
}

static bool parse_scale_format(const char *name, Case *c, Error *error) {
    int format = 0;
    bool known =
        parse_name(name, "scale format", SCALE_FORMAT_NAMES, SCALE_FORMAT_COUNT, &format, error);
    c->scale_format = (ScaleFormat)format;
    return known;
}

static bool parse_history(const char *name, Case *c, Error *error) {
    int history = 0;
    bool known = parse_name(name, "history", HISTORY_NAMES, HISTORY_COUNT, &history, error);
    c->history = (History)history;
    return known;
}

/* The parts that are no options. Those from KEY_LAST on may stand without a value. */
enum {
    KEY_AXIS,
    KEY_GROUPS,
    KEY_EPS,
    KEY_MOMENTUM,
    KEY_PAD,
    KEY_DTYPES,
    KEY_TILE,
    KEY_HISTORY,
    KEY_VALUES,
    KEY_FILL,
    KEY_SEED,
    KEY_BROADCAST,
    KEY_SCALES,
    KEY_BLOCK,
    KEY_LIMIT,
    KEY_DROPOUT,
    KEY_LAST,
    KEY_UNALIGNED,
    KEY_UNGUARDED,
    KEY_COUNT
};
static const char *const KEYS[KEY_COUNT] = {
    "axis",    "groups", "eps",           "momentum",  "pad",       "dtypes", "tile",
    "history", "values", "fill",          "seed",      "broadcast", "scales", "block",
    "limit",   "p",      "channels-last", "unaligned", "unguarded"};

static bool parse_number(Case *c, int key, const char *value) {
    int64_t axis = 0;
    switch (key) {
    case KEY_GROUPS:
        return parse_integer(value, &c->groups);
    case KEY_TILE:
        return parse_integer(value, &c->tile);
    case KEY_SEED:
        return parse_unsigned(value, &c->seed);
    case KEY_EPS:
        return parse_finite(value, &c->eps);
    case KEY_MOMENTUM:
        return parse_finite(value, &c->momentum);
    case KEY_BLOCK:
        return parse_integer(value, &c->scale_block);
    case KEY_LIMIT:
        return parse_finite(value, &c->y_limit);
    case KEY_DROPOUT:
        return parse_finite(value, &c->dropout);
    default:
        if (!parse_integer(value, &axis) || axis < -NC_MAX_RANK || axis > NC_MAX_RANK)
            return false;
        c->axis = (int)(axis < 0 ? axis + c->shape.rank : axis);
        return true;
    }
}

static bool parse_value(Case *c, int key, char *value, Error *error) {
    if (!value && key < KEY_LAST)
        return FAIL(error, "%s needs a value; write %s=...", KEYS[key], KEYS[key]);
    switch (key) {
    case KEY_FILL:
        c->fill = FILL_GIVEN;
        return strcmp(value, FILL_NAMES[FILL_GIVEN]) == 0 || fill_parse(value, &c->fill, error);
    case KEY_PAD:
        return parse_pads(value, c, error);
    case KEY_HISTORY:
        return parse_history(value, c, error);
    case KEY_VALUES:
        return parse_patterns(value, c, error);
    case KEY_DTYPES:
        return parse_dtypes(value, c, error);
    case KEY_BROADCAST:
        return parse_broadcasts(value, c, error);
    case KEY_SCALES:
        return parse_scale_format(value, c, error);
    case KEY_LAST:
        return parse_tensors(value, &c->channels_last, error);
    case KEY_UNALIGNED:
        return parse_tensors(value, &c->unaligned, error);
    case KEY_UNGUARDED:
        return parse_tensors(value, &c->unguarded, error);
    default:
        return parse_number(c, key, value) ||
               FAIL(error, "'%s' is no value for %s; give a number", value, KEYS[key]);
    }
}

/* Reads parts such as "axis=1/no-gamma" into the case. `rest` may be NULL. */
static bool parse_parts(Case *c, char *rest, Error *error) {
    const char *names[KEY_COUNT + OPTION_COUNT];
    Option options[KEY_COUNT + OPTION_COUNT];
    bool seen[KEY_COUNT + OPTION_COUNT] = {false};
    int count = KEY_COUNT;
    memcpy(names, KEYS, sizeof KEYS);
    FOR_EACH_OPTION (option, ALL_OPTIONS)
        if (OPTIONS[option].word) {
            options[count] = option;
            names[count++] = OPTIONS[option].word;
        }
    while (rest) {
        char *value = strsep(&rest, "/");
        int key = 0;
        if (!parse_name(strsep(&value, "="), "part", names, count, &key, error))
            return false;
        if (seen[key])
            return FAIL(error, "%s is given twice; keep one", names[key]);
        seen[key] = true;
        if (key >= KEY_COUNT && value)
            return FAIL(error, "%s takes no value; write it alone", names[key]);
        if (key >= KEY_COUNT)
            c->options |= OPTION(options[key]);
        else if (!parse_value(c, key, value, error))
            return false;
    }
    return true;
}

/* The first part that tidying took from a case, or NULL. */
static const char *lost_part(const Case *asked, const Case *tidy) {
    FOR_EACH_OPTION (option, asked->options & ~tidy->options)
        return OPTIONS[option].word;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        if (asked->own_dtype[tensor] && asked->own_dtype[tensor] != tidy->own_dtype[tensor])
            return KEYS[KEY_DTYPES];
    const bool lost[KEY_COUNT] = {
        [KEY_AXIS] = asked->axis != tidy->axis,
        [KEY_GROUPS] = asked->groups != tidy->groups,
        [KEY_MOMENTUM] = asked->momentum != tidy->momentum,
        [KEY_BROADCAST] = memcmp(asked->broadcast, tidy->broadcast, sizeof tidy->broadcast) != 0,
        [KEY_SCALES] = asked->scale_format != tidy->scale_format,
        [KEY_BLOCK] = asked->scale_block && !case_has(tidy, OPT_QUANT_BLOCKS),
        [KEY_LIMIT] = asked->y_limit != 0 && !case_has_any(tidy, QUANTIZERS),
        [KEY_DROPOUT] = asked->dropout != tidy->dropout,
        [KEY_PAD] = case_padded(asked) & ~case_padded(tidy),
        [KEY_VALUES] = case_patterned(asked) & ~case_patterned(tidy),
        [KEY_LAST] = asked->channels_last && !tidy->channels_last,
        [KEY_UNALIGNED] = asked->unaligned && !tidy->unaligned};
    for (int key = 0; key < KEY_COUNT; key++)
        if (lost[key])
            return KEYS[key];
    return NULL;
}

/* An id that asks for something its call cannot have is a mistake, not to be passed over. */
static bool tidy_without_loss(Case *c, Error *error) {
    Case asked = *c;
    case_tidy(c);
    const char *part = lost_part(&asked, c);
    return !part || FAIL(error, "%s has no meaning in this call; leave it out", part);
}

static bool parse_id(char *rest, Case *c, Error *error) {
    const char *op_text = strsep(&rest, "/");
    const char *dtype_text = strsep(&rest, "/");
    const char *dims = strsep(&rest, "/");
    if (!dims)
        return FAIL(error, "an id starts with op, dtype and shape, such as layer_norm/f32/4x8");
    Op op;
    Dtype dtype;
    Shape shape;
    if (!op_parse(op_text, &op, error) || !dtype_parse(dtype_text, X_DTYPE_COUNT, &dtype, error) ||
        !parse_shape(dims, &shape, error))
        return false;
    *c = case_plain(op, dtype, &shape);
    return parse_parts(c, rest, error) && tidy_without_loss(c, error) && case_validate(c, error);
}

bool case_parse(const char *id, Case *c, Error *error) {
    CaseId copy;
    if (strlen(id) >= sizeof copy.text)
        return FAIL(error, "case id '%.40s...' is too long; copy one from a report", id);
    SET_TEXT(copy.text, "%s", id);
    return parse_id(copy.text, c, error) || FAIL(error, "case id '%s': %s", id, error->text);
}

static bool add_parts(Case *c, const char *options, Error *error) {
    CaseId copy;
    SET_TEXT(copy.text, "%s", options);
    return !*options || parse_parts(c, copy.text, error);
}

bool options_are_known(const char *options, Error *error) {
    Case c = case_plain(LAYER_NORM, F32, &(Shape){1, {1}});
    return add_parts(&c, options, error);
}

static bool is_of_fusions(const char *name) {
    static const int FUSION_KEYS[] = {KEY_DTYPES, KEY_BROADCAST, KEY_SCALES,
                                      KEY_BLOCK,  KEY_LIMIT,     KEY_DROPOUT};
    for (int i = 0; i < COUNT_OF(FUSION_KEYS); i++)
        if (same_name(name, KEYS[FUSION_KEYS[i]]))
            return true;
    FOR_EACH_OPTION (option, FUSIONS)
        if (OPTIONS[option].word && same_name(name, OPTIONS[option].word))
            return true;
    return false;
}

bool fusions_are_known(const char *parts, Error *error) {
    CaseId copy;
    SET_TEXT(copy.text, "%s", parts);
    if (!options_are_known(parts, error))
        return false;
    for (char *rest = copy.text; rest;) {
        char *part = strsep(&rest, "/");
        const char *name = strsep(&part, "=");
        if (!is_of_fusions(name))
            return FAIL(error, "'%s' is no part of a fusion; give some such as modulate/silu",
                        name);
    }
    return true;
}

bool case_add_options(Case *c, const char *options, Error *error) {
    return add_parts(c, options, error) && tidy_without_loss(c, error);
}

void case_add_patterns(Case *c, const char *patterns) {
    Text copy = short_text("%s", patterns);
    Error unused;
    parse_patterns(copy.text, c, &unused);
    case_tidy(c);
}
