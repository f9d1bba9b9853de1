/* A YAML document as a tree, within limits that no real case file comes near. */
#pragma once

#include "base/pool.h"
#include "base/text.h"

enum { MOST_FILE_BYTES = 8 << 20, MOST_DEPTH = 16, MOST_ANCHORS = 1000, MOST_NODES = 200 * 1000 };

typedef struct Node {
    enum { SCALAR, SEQUENCE, MAPPING } kind;
    int line;
    const char *text;
    const struct Node *first; /* a mapping's children are key, value, key, value */
    const struct Node *next;
} Node;

/* An empty document gives an empty mapping. An error's message starts with the line and a colon. */
bool yaml_tree_parse(const char *text, size_t size, Pool *pool, const Node **root, Error *error);
