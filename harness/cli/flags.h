/* Every flag: its name, its help, and how its value is read. */
#pragma once

#include "cli/options.h"

typedef struct {
    const char *name;
    const char *value; /* what the help calls it; NULL if it takes none */
    bool (*read)(Options *options, const char *flag, const char *value, Error *error);
    unsigned commands;
    const char *help;
    bool carried;        /* into replay commands */
    const char *section; /* of the help, if it opens one */
    bool is_hint;        /* it tells of a Python subject with no adapter */
} FlagInfo;

enum { MOST_FLAGS = 96 };
extern const FlagInfo FLAGS[]; /* up to one with no name */
