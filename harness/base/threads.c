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
    Handover relay;
    int64_t made, used, end;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} Progress;

static void announce(Progress *h, int64_t *counter, int64_t value) {
    pthread_mutex_lock(&h->lock);
    *counter = value;
    pthread_mutex_unlock(&h->lock);
    pthread_cond_signal(&h->changed);
}

/* Waits until `counter` has passed `number`. False if the relay ends first. */
static bool await(Progress *h, const int64_t *counter, int64_t number) {
    pthread_mutex_lock(&h->lock);
    while (*counter <= number && number < h->end)
        pthread_cond_wait(&h->changed, &h->lock);
    bool passed = *counter > number;
    pthread_mutex_unlock(&h->lock);
    return passed;
}

static void *use_each(void *progress) {
    Progress *h = progress;
    for (int64_t number = 0; await(h, &h->made, number); number++) {
        h->relay.use(h->relay.context, number);
        announce(h, &h->used, number + 1);
    }
    return NULL;
}

bool parallel_relay(int depth, int64_t count, Handover relay) {
    Progress h = {relay, 0, 0, count, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    pthread_t helper;
    int64_t number = 0;
    if (depth < 2 || pthread_create(&helper, NULL, use_each, &h)) {
        for (; number < count && relay.make(relay.context, number); number++)
            relay.use(relay.context, number);
        return number == count;
    }
    while (number < count && await(&h, &h.used, number - depth) &&
           relay.make(relay.context, number))
        announce(&h, &h.made, ++number);
    announce(&h, &h.end, number);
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
