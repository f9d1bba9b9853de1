/* The source of the stand-in for CUDA's runtime, which the program carries inside itself. */
#pragma once

typedef struct {
    const char *name, *text;
} CarriedFile;

/* The one to compile comes first, and the list ends with no name. */
extern const CarriedFile EMULATED_RUNTIME[];
