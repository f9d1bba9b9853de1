#include "plan/yaml_tree.h"

#include <string.h>
#include <yaml.h>

typedef struct {
    const char *name;
    const Node *node;
    int64_t size; /* in nodes */
    int64_t bytes;
} Anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text;
    Anchor anchors[MOST_ANCHORS];
    int anchor_count;
    int64_t nodes, bytes; /* with each alias counted at its full size */
    Pool *pool;
    Error *error;
} Builder;

static int line_of(const Builder *b) {
    return (int)b->event.start_mark.line + 1;
}

static bool advance(Builder *b) {
    yaml_event_delete(&b->event);
    if (yaml_parser_parse(&b->parser, &b->event))
        return true;
    size_t line = b->parser.problem_mark.line + 1;
    for (size_t at = 0; b->parser.error == YAML_READER_ERROR && at < b->parser.problem_offset; at++)
        line += b->text[at] == '\n';
    return FAIL(b->error, "%zu: this is not YAML: %s%s%s", line,
                b->parser.problem ? b->parser.problem : "out of memory",
                b->parser.context ? " " : "", b->parser.context ? b->parser.context : "");
}

static bool follow_alias(Builder *b, Node *node) {
    const char *name = (const char *)b->event.data.alias.anchor;
    for (int i = b->anchor_count - 1; i >= 0; i--)
        if (strcmp(b->anchors[i].name, name) == 0) {
            *node = *b->anchors[i].node;
            node->next = NULL;
            b->nodes += b->anchors[i].size;
            b->bytes += b->anchors[i].bytes;
            return true;
        }
    return FAIL(b->error, "%d: *%.80s has no anchor; put &%.80s on an earlier value", line_of(b),
                name, name);
}

static bool build(Builder *b, Node *node, int depth);

static bool build_children(Builder *b, Node *node, int depth) {
    if (depth == MOST_DEPTH)
        return FAIL(b->error, "%d: it is nested more than %d deep; flatten it", line_of(b),
                    MOST_DEPTH);
    for (const Node **link = &node->first; advance(b);) {
        if (b->event.type == YAML_SEQUENCE_END_EVENT || b->event.type == YAML_MAPPING_END_EVENT)
            return true;
        Node *child = pool_zeros(b->pool, 1, sizeof *child);
        if (!child || !build(b, child, depth + 1))
            return false;
        *link = child;
        link = &child->next;
    }
    return false;
}

static bool build_own(Builder *b, Node *node, int depth) {
    const yaml_event_t *e = &b->event;
    node->kind = e->type == YAML_SCALAR_EVENT           ? SCALAR
                 : e->type == YAML_SEQUENCE_START_EVENT ? SEQUENCE
                                                        : MAPPING;
    const yaml_char_t *const labels[] = {e->data.scalar.anchor, e->data.sequence_start.anchor,
                                         e->data.mapping_start.anchor};
    const char *label = (const char *)labels[node->kind];
    Anchor anchor = {label ? pool_text(b->pool, label) : NULL, node, b->nodes++, b->bytes};
    if (node->kind == SCALAR) {
        node->text = pool_text(b->pool, (const char *)e->data.scalar.value);
        b->bytes += (int64_t)e->data.scalar.length;
        if (node->text && strlen(node->text) != e->data.scalar.length)
            return FAIL(b->error, "%d: a value holds a NUL; take it out", node->line);
    } else if (!build_children(b, node, depth)) {
        return false;
    }
    if (anchor.name && b->anchor_count == MOST_ANCHORS)
        return FAIL(b->error, "%d: it has more than %d anchors; use fewer", node->line,
                    MOST_ANCHORS);
    if (anchor.name)
        b->anchors[b->anchor_count++] =
            (Anchor){anchor.name, node, b->nodes - anchor.size, b->bytes - anchor.bytes};
    return !b->pool->exhausted;
}

static bool build(Builder *b, Node *node, int depth) {
    node->line = line_of(b);
    if (!(b->event.type == YAML_ALIAS_EVENT ? follow_alias(b, node) : build_own(b, node, depth)))
        return false;
    return (b->nodes <= MOST_NODES && b->bytes <= MOST_FILE_BYTES) ||
           FAIL(b->error,
                "%d: with aliases expanded it has more than %s values or 8 MiB; split it, or use a "
                "sweep",
                line_of(b), count_text(MOST_NODES).text);
}

static bool build_document(Builder *b, Node *root) {
    for (int opening = 0; opening < 2; opening++) /* of the stream, and of the document */
        if (!advance(b))
            return false;
    if (b->event.type == YAML_STREAM_END_EVENT)
        return true;
    if (!advance(b) || !build(b, root, 0))
        return false;
    for (int closing = 0; closing < 2; closing++)
        if (!advance(b))
            return false;
    return b->event.type == YAML_STREAM_END_EVENT ||
           FAIL(b->error, "%d: a second document starts here; keep one in each file", line_of(b));
}

bool yaml_tree_parse(const char *text, size_t size, Pool *pool, const Node **root, Error *error) {
    Builder b = {.text = text, .pool = pool, .error = error};
    Node *node = pool_take(pool, 1, sizeof *node);
    error_set(error, "1: out of memory");
    if (!node || !yaml_parser_initialize(&b.parser))
        return false;
    *node = (Node){.kind = MAPPING, .line = 1};
    *root = node;
    yaml_parser_set_input_string(&b.parser, (const unsigned char *)text, size);
    bool built = build_document(&b, node);
    yaml_event_delete(&b.event);
    yaml_parser_delete(&b.parser);
    return built;
}
