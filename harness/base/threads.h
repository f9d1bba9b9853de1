/* Threads for the work on one large case. OpenMP is not used, as loading the system's runtime would
 * keep subjects that need a newer one from loading. */
#pragma once

#include <pthread.h>

#include "base/text.h"

/* Calls `work` with each number below `count`, in any order, on up to `threads` threads. */
void parallel_for(int threads, int count, void (*work)(void *context, int number), void *context);

/* Work that may go on while this thread does other things. */
typedef struct {
    void (*work)(void *context);
    void *context;
    pthread_t thread;
    bool is_running;
} Aside;

/* With no thread of its own, it is done by the time this returns. */
void aside_start(Aside *aside, bool on_own_thread);
void aside_wait(Aside *aside);

/* As memcpy and memcmp, on threads where the size is worth them. */
void parallel_copy(int threads, void *to, const void *from, size_t bytes);
bool parallel_same(int threads, const void *a, const void *b, size_t bytes);
