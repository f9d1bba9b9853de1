/* Loads a library of subjects into this process. */
#pragma once

#include "emulator/runtime/interface.h"
#include "model/subject.h"
#include "results/case_result.h"

enum { MOST_SUBJECTS = 256 };

/* Stands for the `cpu` subject, which is linked into the program. */
#define EMBEDDED_LIBRARY ""

/* A library's path; or, with no path, what stands in for one. */
typedef struct {
    const char *path;
    void (*describe)(nc_registry *registry);
    const char *problem; /* why it cannot be loaded, or NULL */
} Source;

typedef struct {
    nc_registry registry; /* first, so that one pointer serves for both */
    void *handle;
    const char *(*launch_error)(void);
    int toolkit;                     /* the CUDART_VERSION that it was built with, or 0 */
    EmulatorAttach *attach_emulator; /* NULL unless it was compiled for emulation */
    int count;
    /* The last entry takes whatever comes past the limit. */
    nc_subject entries[MOST_SUBJECTS + 1];
    Subject subjects[MOST_SUBJECTS + 1];
    bool name_too_long;
    bool interpreted; /* so its failures are exceptions, which leave the process sound */
} Library;

bool library_load(Library *library, const Source *source, Error *error);

/* Notes the version of cuDNN, if the library links it. */
void library_note_versions(const Library *library, Machine *machine);
