/* Memory that is freed together. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Blocks of memory with one lifetime. Zero is an empty pool. */
typedef struct {
    struct PoolBlock *blocks;
    bool exhausted; /* some request was refused, so a run of requests needs one check */
} Pool;

void *pool_take(Pool *pool, int64_t count, size_t size);
void *pool_zeros(Pool *pool, int64_t count, size_t size);
/* Points each of `arrays` at `length` doubles. One block serves them all, which is quicker. */
void pool_arrays(Pool *pool, int64_t length, double **const *arrays, int count);
char *pool_text(Pool *pool, const char *text);
/* Returns `items`, or a larger copy of them, with room for count + 1; NULL if memory runs out. */
void *pool_grow(Pool *pool, void *items, int64_t count, int64_t *capacity, size_t size);
void pool_give_back(Pool *pool, const void *data); /* frees one block early */
void pool_adopt(Pool *pool, Pool *other);          /* takes over its blocks */
void pool_free(Pool *pool);

/* Returns `items` with room for count + 1 of them, or NULL with `items` still valid. */
void *array_grow(void *items, int64_t count, int64_t *capacity, size_t size);

/* A large block gets huge pages, or faults on fresh ones would take longer than the arithmetic.
 * Where only a few rows will be touched, clearing those pages would. */
typedef enum { USED_WHOLE, USED_IN_PLACES } MemoryUse;
void expect_use(void *data, size_t bytes, MemoryUse use);
