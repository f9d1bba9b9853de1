#include "base/pool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64, LEAST_ALIGNED = 1024 };

struct PoolBlock {
    struct PoolBlock *next;
    void *data;
};

void expect_use(void *data, size_t bytes, MemoryUse use) {
    if (bytes >= 2 * HUGE_PAGE)
        madvise((char *)data + (-(uintptr_t)data % HUGE_PAGE),
                (bytes - HUGE_PAGE) / HUGE_PAGE * HUGE_PAGE,
                use == USED_WHOLE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void *pool_take(Pool *pool, int64_t count, size_t size) {
    size_t bytes = 0;
    struct PoolBlock *block = NULL;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2;
    /* A vector that straddles two cache lines costs two loads. With posix_memalign, a freed block
     * would be just too small for the next of its size. */
    size_t slack = bytes < LEAST_ALIGNED ? 0 : CACHE_LINE;
    if (fits)
        block = malloc(sizeof *block + slack + bytes);
    if (!block) {
        pool->exhausted = true;
        return NULL;
    }
    expect_use(block, bytes, USED_WHOLE);
    char *data = (char *)(block + 1);
    *block = (struct PoolBlock){pool->blocks, slack ? data + -(uintptr_t)data % CACHE_LINE : data};
    pool->blocks = block;
    return block->data;
}

void *pool_zeros(Pool *pool, int64_t count, size_t size) {
    void *data = pool_take(pool, count, size);
    return data ? memset(data, 0, (size_t)count * size) : NULL;
}

void pool_arrays(Pool *pool, int64_t length, double **const *arrays, int count) {
    /* An odd number of cache lines apart, so that arrays do not compete for one set of the cache.
     */
    const int64_t line = CACHE_LINE / sizeof(double);
    int64_t stride = ((length + line - 1) / line | 1) * line;
    double *block = pool_take(pool, stride * count, sizeof(double));
    for (int i = 0; i < count; i++)
        *arrays[i] = block ? block + i * stride : NULL;
}

char *pool_text(Pool *pool, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = pool_take(pool, 1, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void *pool_grow(Pool *pool, void *items, int64_t count, int64_t *capacity, size_t size) {
    if (count < *capacity)
        return items;
    *capacity = 2 * count + 1;
    void *larger = pool_take(pool, *capacity, size);
    return larger && count ? memcpy(larger, items, (size_t)count * size) : larger;
}

void pool_give_back(Pool *pool, const void *data) {
    for (struct PoolBlock **link = &pool->blocks; *link; link = &(*link)->next)
        if ((*link)->data == data) {
            struct PoolBlock *block = *link;
            *link = block->next;
            free(block);
            return;
        }
}

void pool_adopt(Pool *pool, Pool *other) {
    while (other->blocks) {
        struct PoolBlock *block = other->blocks;
        other->blocks = block->next;
        block->next = pool->blocks;
        pool->blocks = block;
    }
}

void pool_free(Pool *pool) {
    while (pool->blocks) {
        struct PoolBlock *next = pool->blocks->next;
        free(pool->blocks);
        pool->blocks = next;
    }
    pool->exhausted = false;
}

void *array_grow(void *items, int64_t count, int64_t *capacity, size_t size) {
    if (count < *capacity)
        return items;
    int64_t larger = count + count / 2 + 16;
    void *grown = realloc(items, (size_t)larger * size);
    if (grown)
        *capacity = larger;
    return grown;
}
