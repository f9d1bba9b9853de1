#include "plan/case_file.h"

#include <string.h>

#include "model/case_id.h"
#include "plan/validate_request.h"
#include "plan/yaml_tree.h"

enum { MOST_KEYS = 24, MOST_CALLS = 64, MOST_OVERRIDES = 1000, MOST_ENTRIES = 10000 };

/* Those of an entry come first: at the top of a file they are defaults for every entry. */
static const char *const KEYS[] = {"draw",      "shapes",     "ops",    "dtypes",  "fills",
                                   "eps",       "axis",       "groups", "count",   "rounds",
                                   "max_width", "max_drawn",  "chosen", "options", "calls",
                                   "version",   "tolerances", "cases"};
enum {
    KEY_DRAW,
    KEY_SHAPES,
    KEY_OPS,
    KEY_DTYPES,
    KEY_FILLS,
    KEY_EPS,
    KEY_AXIS,
    KEY_GROUPS,
    KEY_COUNT,
    KEY_ROUNDS,
    KEY_MAX_WIDTH,
    KEY_MAX_DRAWN,
    KEY_CHOSEN,
    KEY_OPTIONS,
    KEY_CALLS,
    ENTRY_KEYS,
    KEY_VERSION = ENTRY_KEYS,
    KEY_TOLERANCES,
    KEY_CASES
};

static const char *const TOLERANCE_KEYS[] = {"ops",  "dtypes",  "tensors", "slack",  "atol",
                                             "rtol", "fd_step", "fd_atol", "fd_rtol"};
enum { FOR_TENSORS = 2 };

typedef struct {
    Suite *suite;
    Pool *pool;
    Error *error;
    int64_t cases; /* asked for so far */
} Reader;

typedef struct {
    const Node *of[MOST_KEYS];
} Fields;

/* Puts the place before the message that is there. */
static bool at(const Reader *r, const Node *node, const char *key) {
    return FAIL(r->error, "%d: %s%s%s", node->line, key, *key ? ": " : "", r->error->text);
}

/* A key's name without the s that makes it plural. */
static Text singular(const char *key) {
    Text result;
    bool plural = key[strlen(key) - 1] == 's' && !strstr("eps axis groups", key);
    SET_TEXT(result.text, "%.*s", (int)strlen(key) - plural, key);
    return result;
}

static bool read_fields(const Reader *r, const Node *node, const char *const *keys, int count,
                        Fields *fields) {
    *fields = (Fields){0};
    if (node->kind != MAPPING)
        return FAIL(r->error, "%d: keys and values are due here, such as `%s: ...`", node->line,
                    keys[1]);
    for (const Node *key = node->first; key; key = key->next->next) {
        const char *name = key->kind == SCALAR ? key->text : "";
        int found = 0;
        while (found < count && !same_name(name, keys[found]) &&
               !same_name(name, singular(keys[found]).text))
            found++;
        if (found == count) {
            int nearest = nearest_name(name, keys, count);
            parse_name(name, "key", keys, count, &found, r->error);
            if (nearest >= 0)
                error_set(r->error, "unknown key '%.80s'; did you mean '%s'?", name, keys[nearest]);
            return at(r, key, "");
        }
        if (fields->of[found])
            return FAIL(r->error, "%d: duplicate key '%s'; keep it here or on line %d", key->line,
                        keys[found], fields->of[found]->line);
        fields->of[found] = key->next;
    }
    return true;
}

/* A lone value stands for a list of one. */
#define FOR_EACH_ITEM(item, node)                                                                  \
    for (const Node *(item) = (node)->kind == SEQUENCE ? (node)->first : (node); (item);           \
         (item) = (item) == (node) ? NULL : (item)->next)

static bool is_value(const Reader *r, const Node *node, const char *key) {
    error_set(r->error, "a value is due here");
    return (node->kind == SCALAR && *node->text) || at(r, node, key);
}

/* YAML splits [4, 2, 2] and [(4, 2), (3, 5)] at every comma, so the pieces are joined again. */
static bool read_shapes(const Reader *r, const Node *node, Request *request) {
    bool single_axes = true;
    FOR_EACH_ITEM (item, node)
        single_axes &= item->kind == SCALAR && !strpbrk(item->text, ",xX([\u00d7");
    LongText shape = {""};
    FOR_EACH_ITEM (item, node) {
        if (item->kind == SEQUENCE && item->first) {
            if (!read_shapes(r, item, request))
                return false;
            continue;
        }
        if (!is_value(r, item, "shapes"))
            return false;
        APPEND(shape.text, "%s%s", *shape.text ? "," : "", item->text);
        if (strlen(shape.text) == sizeof shape.text - 1)
            return FAIL(r->error, "%d: a shape is over 1,000 characters long; split it",
                        item->line);
        bool open = single_axes || (strchr(shape.text, '(') && !strchr(shape.text, ')'));
        if (open && item != node && item->next)
            continue;
        if (!request_read(request, "shape", shape.text, r->pool, r->error))
            return at(r, item, "shapes");
        shape.text[0] = '\0';
    }
    return true;
}

static bool read_value(const Reader *r, int key, const char *value, Request *request) {
    static const char *const DRAWS[] = {"pairs", "huge"};
    int draw = 0;
    switch (key) {
    case KEY_DRAW:
        return parse_name(value, "draw", DRAWS, COUNT_OF(DRAWS), &draw, r->error) &&
               (request->draw = DRAW_PAIRS + draw);
    case KEY_CHOSEN: {
        static const char *const SHARES[] = {"some", "all"};
        int share = 0;
        bool known = parse_name(value, "share", SHARES, COUNT_OF(SHARES), &share, r->error);
        request->chosen_on_top = share;
        return known;
    }
    case KEY_ROUNDS:
        return parse_whole(value, 1, 100, &request->rounds, r->error);
    case KEY_MAX_WIDTH:
        return parse_whole(value, 2, 1 << 22, &request->max_width, r->error);
    case KEY_MAX_DRAWN:
        return parse_whole(value, 1 << 10, 1 << 26, &request->max_drawn, r->error);
    default:
        return request_read(request, singular(KEYS[key]).text, value, r->pool, r->error);
    }
}

static bool read_values(const Reader *r, int key, const Node *node, Request *request) {
    bool many = key >= KEY_SHAPES && key <= KEY_EPS;
    if ((!many || !node->first) && !is_value(r, node, KEYS[key]))
        return false;
    if (key == KEY_SHAPES)
        return read_shapes(r, node, request);
    FOR_EACH_ITEM (item, node)
        if (!is_value(r, item, KEYS[key]) ||
            (!read_value(r, key, item->text, request) && !at(r, item, KEYS[key])))
            return false;
    return true;
}

static bool append_options(const Reader *r, const Node *node, const char *key, LongText *call) {
    FOR_EACH_ITEM (item, node) {
        if (!is_value(r, item, key))
            return false;
        if (!same_name(item->text, "plain"))
            APPEND(call->text, "%s%s", *call->text ? "/" : "", item->text);
        if (!options_are_known(call->text, r->error))
            return at(r, item, key);
    }
    return true;
}

/* Each of `calls` is one call, and `options` are added to them all. */
static bool read_calls(const Reader *r, const Node *calls, const Node *options, Request *request) {
    static const Node PLAIN = {.text = "plain"};
    calls = calls ? calls : &PLAIN;
    request->calls = pool_take(r->pool, MOST_CALLS, sizeof *request->calls);
    FOR_EACH_ITEM (item, calls) {
        LongText call = {""};
        if (request->call_count == MOST_CALLS || !request->calls)
            return FAIL(r->error, "%d: an entry takes at most %d calls; split it", item->line,
                        MOST_CALLS);
        if (!append_options(r, item, "calls", &call) ||
            (options && !append_options(r, options, "options", &call)))
            return false;
        request->calls[request->call_count++] = pool_text(r->pool, call.text);
    }
    return true;
}

static Request *add_entry(const Reader *r, const Node *node) {
    Suite *s = r->suite;
    error_set(r->error, "%d: it has more than %s entries; split it", node->line,
              count_text(MOST_ENTRIES).text);
    s->entries = s->count < MOST_ENTRIES
                     ? pool_grow(r->pool, s->entries, s->count, &s->capacity, sizeof(Request))
                     : NULL;
    return s->entries ? memset(&s->entries[s->count++], 0, sizeof(Request)) : NULL;
}

static bool read_entry(Reader *r, const Node *node, const Fields *own, const Fields *defaults) {
    Request *request = add_entry(r, node);
    Fields all;
    for (int key = 0; request && key < ENTRY_KEYS; key++) {
        all.of[key] = own->of[key] ? own->of[key] : defaults->of[key];
        if (all.of[key] && key < KEY_OPTIONS && !read_values(r, key, all.of[key], request))
            return false;
    }
    if (!request || ((all.of[KEY_CALLS] || all.of[KEY_OPTIONS]) &&
                     !read_calls(r, all.of[KEY_CALLS], all.of[KEY_OPTIONS], request)))
        return false;
    if (request->call_count && (request->draw || !request->sweep_count))
        return FAIL(r->error, "%d: calls and options go with shapes; add `shapes:`, and no `draw:`",
                    node->line);
    r->cases += request->count + request->sweep_count * 100;
    if (r->cases > MOST_CASES)
        return FAIL(r->error, "%d: it asks for more than %s cases; split it", node->line,
                    count_text(MOST_CASES).text);
    return request_validate(request, r->error) || at(r, node, "");
}

static bool read_cases(Reader *r, const Node *cases, const Fields *defaults) {
    Suite *s = r->suite;
    if (cases->kind == SEQUENCE && !cases->first)
        return FAIL(r->error,
                    "%d: cases is empty; list case ids, or entries such as `shapes: [4, 8]`",
                    cases->line);
    FOR_EACH_ITEM (item, cases) {
        Fields own;
        if (item->kind != SCALAR) {
            if (!read_fields(r, item, KEYS, ENTRY_KEYS, &own) ||
                !read_entry(r, item, &own, defaults))
                return false;
            continue;
        }
        Request *list = s->count && s->entries[s->count - 1].case_count ? &s->entries[s->count - 1]
                                                                        : add_entry(r, item);
        if (!list ||
            (!request_read(list, "case", item->text, r->pool, r->error) && !at(r, item, "")))
            return false;
    }
    return true;
}

static bool read_tolerance_value(const Reader *r, int key, const char *value, Request *filter,
                                 ToleranceOverride *a) {
    int tensor = 0;
    if (key > FOR_TENSORS)
        return tolerance_read(&a->tolerance, TOLERANCE_KEYS[key], value, r->error);
    if (key < FOR_TENSORS)
        return request_read(filter, singular(TOLERANCE_KEYS[key]).text, value, r->pool, r->error);
    return parse_name(value, "tensor", TENSOR_NAMES, TENSOR_COUNT, &tensor, r->error) &&
           (a->tensors |= TENSOR(tensor));
}

static bool read_tolerance(const Reader *r, const Node *node) {
    Suite *s = r->suite;
    Fields fields;
    Request filter = {0};
    ToleranceOverride a = {0};
    if (!read_fields(r, node, TOLERANCE_KEYS, COUNT_OF(TOLERANCE_KEYS), &fields))
        return false;
    for (int key = 0; key < COUNT_OF(TOLERANCE_KEYS); key++) {
        const Node *value = fields.of[key];
        const char *name = TOLERANCE_KEYS[key];
        if (!value)
            continue;
        if ((key > FOR_TENSORS || !value->first) && !is_value(r, value, name))
            return false;
        FOR_EACH_ITEM (item, value)
            if (!is_value(r, item, name) ||
                (!read_tolerance_value(r, key, item->text, &filter, &a) && !at(r, item, name)))
                return false;
    }
    s->overrides =
        pool_grow(r->pool, s->overrides, s->override_count, &s->override_capacity, sizeof a);
    if (!s->overrides || s->override_count == MOST_OVERRIDES)
        return FAIL(r->error, "%d: it has more than %d tolerances; join some", node->line,
                    MOST_OVERRIDES);
    s->overrides[s->override_count++] =
        (ToleranceOverride){filter.ops ? filter.ops : ~0U, filter.dtypes ? filter.dtypes : ~0U,
                            a.tensors ? a.tensors : ALL_TENSORS, a.tolerance};
    return true;
}

/* It is looked at first, as a later version's keys would be unknown. */
static bool check_version(const Reader *r, const Node *root) {
    for (const Node *key = root->kind == MAPPING ? root->first : NULL; key; key = key->next->next) {
        int64_t version = 0;
        if (key->kind == SCALAR && same_name(key->text, "version") &&
            !(key->next->kind == SCALAR &&
              parse_whole(key->next->text, 1, CASE_FILE_VERSION, &version, r->error)))
            return FAIL(r->error,
                        "%d: this normcheck reads case files up to version %d; write that, or use "
                        "a newer normcheck",
                        key->line, CASE_FILE_VERSION);
    }
    return true;
}

bool suite_parse(const char *text, size_t size, Suite *suite, Pool *pool, Error *error) {
    Reader r = {suite, pool, error, 0};
    const Node *root = NULL;
    Fields top = {0};
    *suite = (Suite){0};
    if (!yaml_tree_parse(text, size, pool, &root, error) || !check_version(&r, root))
        return false;
    if (root->kind == MAPPING && !root->first)
        return FAIL(error, "1: it is empty; start with a line such as `shapes: [4, 768]`");
    if (root->kind == SEQUENCE)
        top.of[KEY_CASES] = root;
    else if (!read_fields(&r, root, KEYS, COUNT_OF(KEYS), &top))
        return false;
    if (top.of[KEY_TOLERANCES])
        FOR_EACH_ITEM (item, top.of[KEY_TOLERANCES])
            if (!read_tolerance(&r, item))
                return false;
    return (top.of[KEY_CASES] ? read_cases(&r, top.of[KEY_CASES], &top)
                              : read_entry(&r, root, &top, &top)) &&
           (!pool->exhausted || FAIL(error, "1: out of memory"));
}
