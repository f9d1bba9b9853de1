/* Turns the SUBJECT arguments into subjects that can be run. */
#ifndef RUN_ROSTER_H
#define RUN_ROSTER_H

#include "run/compile.h"
#include "run/crew.h"

typedef struct {
    Target target;
    const char *argument; /* as it was typed, or the built-in's name */
    bool named;           /* the user asked for it */
    bool shares_library;  /* so a replay needs --subject */
    const char *missing;  /* why a built-in cannot be loaded, or NULL */
} Entry;

typedef struct {
    Entry *entries;
    int64_t count, capacity;
    Workshop workshop;
    const Limits *limits;
    Pool pool;
} Roster;

/* Adds a built-in by its name, or all the subjects of a file. */
bool roster_add(Roster *roster, const char *argument, Error *error);

/* Adds the correct built-ins; with `all`, the faulty ones and the styles too. */
bool roster_add_builtins(Roster *roster, bool all, Error *error);

/* Keeps only the subjects that have these names. */
bool roster_pick(Roster *roster, const char *const *names, int count, Error *error);

void roster_free(Roster *roster);

#endif
