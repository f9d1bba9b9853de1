
#include "base/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { MOST_THREADS = 64, PIECE = 4 << 20 };

typedef struct {
    void (*work)(void *context, int number);
    void *context;
    int count;
    atomic_int next;
} Queue;

static void *serve(void *argument) {
    Queue *queue = argument;
    for (int number = 0; (number = queue->next++) < queue->count;)
        queue->work(queue->context, number);
    return NULL;
}

void parallel_for(int threads, int count, void (*work)(void *context, int number), void *context) {
    Queue queue = {work, context, count, 0};
    pthread_t helpers[MOST_THREADS];
    int started = 0;
    while (started + 1 < MIN(MIN(threads, count), MOST_THREADS) &&
           !pthread_create(&helpers[started], NULL, serve, &queue))
        started++;
    serve(&queue);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}

typedef struct {
    Handover handover;
    int64_t made, used, end;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} Progress;

static void announce(Progress *progress, int64_t *counter, int64_t value) {
    pthread_mutex_lock(&progress->lock);
    *counter = value;
    pthread_mutex_unlock(&progress->lock);
    pthread_cond_signal(&progress->changed);
}

/* Waits until `counter` has passed `number`. False if the handover ends first. */
static bool await(Progress *progress, const int64_t *counter, int64_t number) {
    pthread_mutex_lock(&progress->lock);
    while (*counter <= number && number < progress->end)
        pthread_cond_wait(&progress->changed, &progress->lock);
    bool passed = *counter > number;
    pthread_mutex_unlock(&progress->lock);
    return passed;
}

static void *use_each(void *argument) {
    Progress *progress = argument;
    for (int64_t number = 0; await(progress, &progress->made, number); number++) {
        progress->handover.use(progress->handover.context, number);
        announce(progress, &progress->used, number + 1);
    }
    return NULL;
}

bool parallel_handover(int depth, int64_t count, Handover handover) {
    Progress progress = {
        handover, 0, 0, count, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    pthread_t helper;
    int64_t number = 0;
    if (depth < 2 || pthread_create(&helper, NULL, use_each, &progress)) {
        for (; number < count && handover.make(handover.context, number); number++)
            handover.use(handover.context, number);
        return number == count;
    }
    while (number < count && await(&progress, &progress.used, number - depth) &&
           handover.make(handover.context, number))
        announce(&progress, &progress.made, ++number);
    announce(&progress, &progress.end, number);
    pthread_join(helper, NULL);
    return number == count;
}

typedef struct {
    char *to; /* NULL to compare */
    const char *a, *b;
    size_t bytes;
    atomic_bool differs;
} Pieces;

static void do_piece(void *context, int number) {
    Pieces *p = context;
    size_t first = (size_t)number * PIECE;
    size_t bytes = MIN(p->bytes - first, PIECE);
    if (p->to)
        memcpy(p->to + first, p->a + first, bytes);
    else if (!p->differs && memcmp(p->a + first, p->b + first, bytes) != 0)
        p->differs = true;
}

void parallel_copy(int threads, void *to, const void *from, size_t bytes) {
    parallel_for(threads, (int)((bytes + PIECE - 1) / PIECE), do_piece,
                 &(Pieces){to, from, .bytes = bytes});
}

bool parallel_same(int threads, const void *a, const void *b, size_t bytes) {
    Pieces pieces = {NULL, a, b, bytes, false};
    parallel_for(threads, (int)((bytes + PIECE - 1) / PIECE), do_piece, &pieces);
    return !pieces.differs;
}
