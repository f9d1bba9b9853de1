/* What the Python package has worked out about a subject that has no adapter. */
#pragma once

#include <stdbool.h>

/* Each is empty where it does not apply. */
typedef struct {
    char reading[512];      /* what it is judged as, in words */
    char declaration[1024]; /* the same in Python, from which each worker declares it */
    char task_call[160];    /* a generated kernel's task, as the id of a plain case */
    char fallback[384];     /* why PyTorch's code ran in place of its own */
} Inferred;

static inline bool is_inferred(const Inferred *inferred) {
    return *inferred->declaration;
}
