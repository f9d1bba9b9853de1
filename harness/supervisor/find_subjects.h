/* Turns the SUBJECT arguments into subjects that can be run. */
#pragma once

#include "supervisor/compile.h"
#include "supervisor/worker_pool.h"

typedef struct {
    Target target;
    const char *argument; /* as it was typed, or the built-in's name */
    bool named;           /* the user asked for it */
    bool shares_library;  /* so a replay needs --subject */
    const char *missing;  /* why it cannot be loaded, or NULL */
} SubjectEntry;

typedef struct {
    SubjectEntry *entries;
    int64_t count, capacity;
    bool is_of_files; /* as in a Run */
    bool emulates;    /* CUDA subjects are to run in the emulator */
    BuildDir build_dir;
    const Limits *limits;
    Pool pool;
} SubjectList;

bool is_builtin_name(const char *name);

/* Adds a built-in by its name, or all the subjects of a file. */
bool subjects_add(SubjectList *subjects, const char *argument, Error *error);

/* The same, but one that cannot be loaded is added too, with the reason. */
bool subjects_add_or_skip(SubjectList *subjects, const char *argument, Error *error);

/* Adds the correct built-ins; with `all`, the faulty ones and the styles too. */
bool subjects_add_builtins(SubjectList *subjects, bool all, Error *error);

/* Builds or finds a GPU's subject again, for the emulator. False if there can be none. */
bool subjects_find_emulated_twin(SubjectList *subjects, const SubjectEntry *entry, Target *twin);

/* Keeps only the subjects that have these names. */
bool subjects_pick(SubjectList *subjects, const char *const *names, int count, Error *error);

void subjects_free(SubjectList *subjects);
