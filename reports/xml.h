/* Mini-XML, whose versions 3 and 4 build a tree alike and save it differently. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#if __has_include(<libmxml4/mxml.h>)
#include <libmxml4/mxml.h>
#else
#include <mxml.h>
#endif

/* Each tag ends a line, but for the start of an element that `holds_text`. */
bool xml_save(mxml_node_t *tree, FILE *file, bool (*holds_text)(const char *element));
