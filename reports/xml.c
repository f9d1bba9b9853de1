#include "reports/xml.h"

/* Version 3 gives its callback nothing but the node. */
static bool (*keeps_to_its_line)(const char *element);

static const char *line_break(mxml_node_t *node, int where) {
    const char *element = mxmlGetElement(node);
    bool breaks = where == MXML_WS_AFTER_CLOSE ||
                  (where == MXML_WS_AFTER_OPEN && !(element && keeps_to_its_line(element)));
    return breaks ? "\n" : NULL;
}

#if MXML_MAJOR_VERSION >= 4
static const char *line_break_of(void *unused, mxml_node_t *node, mxml_ws_t where) {
    (void)unused;
    return line_break(node, where);
}

static bool save(mxml_node_t *tree, FILE *file) {
    mxml_options_t *options = mxmlOptionsNew();
    mxmlOptionsSetWrapMargin(options, 0);
    mxmlOptionsSetWhitespaceCallback(options, line_break_of, NULL);
    bool saved = options && mxmlSaveFile(tree, options, file);
    mxmlOptionsDelete(options);
    return saved;
}
#else
static bool save(mxml_node_t *tree, FILE *file) {
    mxmlSetWrapMargin(0);
    return mxmlSaveFile(tree, file, line_break) == 0;
}
#endif

bool xml_save(mxml_node_t *tree, FILE *file, bool (*holds_text)(const char *element)) {
    keeps_to_its_line = holds_text;
    return save(tree, file);
}
