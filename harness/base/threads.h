/* Threads for the work on one large case. OpenMP is not used, as loading the system's runtime would
 * keep subjects that need a newer one from loading. */
#pragma once

#include "base/text.h"

/* Calls `work` with each number below `count`, in any order, on up to `threads` threads. */
void parallel_for(int threads, int count, void (*work)(void *context, int number), void *context);

typedef struct {
    bool (*make)(void *context, int64_t number); /* false ends the work */
    void (*use)(void *context, int64_t number);
    void *context;
} Handover;

/* Makes each number below `count` on this thread, and uses it on another, both in order. A number
 * is made only once the one `depth` before it is used, so a depth of 1 needs no other thread.
 * False if `make` was. */
bool parallel_handover(int depth, int64_t count, Handover handover);

/* As memcpy and memcmp, on threads where the size is worth them. */
void parallel_copy(int threads, void *to, const void *from, size_t bytes);
bool parallel_same(int threads, const void *a, const void *b, size_t bytes);
