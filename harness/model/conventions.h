/* A change to the conventions that a subject declares, and what each convention means. */
#pragma once

#include "model/options.h"

typedef struct {
    uint64_t added, removed;
} ConventionChange;

static inline uint64_t changed_conventions(uint64_t declared, ConventionChange change) {
    return (declared | change.added) & ~change.removed;
}

typedef struct {
    uint64_t bit;
    const char *meaning; /* completes "the kernel ..." */
    const char *cost;    /* what declaring it lets through; NULL if it is checked as strictly */
} ConventionMeaning;

/* Of the lowest of some conventions. */
const ConventionMeaning *convention_meaning(uint64_t conventions);

/* As flags and Python spell the lowest of some conventions: narrow_intermediates. */
Text convention_word(uint64_t conventions);
