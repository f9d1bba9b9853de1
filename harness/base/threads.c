
#include "base/threads.h"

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

static void *run_aside(void *argument) {
    const Aside *aside = argument;
    aside->work(aside->context);
    return NULL;
}

void aside_start(Aside *aside, bool on_own_thread) {
    aside->is_running = on_own_thread && !pthread_create(&aside->thread, NULL, run_aside, aside);
    if (!aside->is_running)
        aside->work(aside->context);
}

void aside_wait(Aside *aside) {
    if (aside->is_running)
        pthread_join(aside->thread, NULL);
    aside->is_running = false;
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
