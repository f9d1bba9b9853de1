/* What every layer needs: errors as values, bounded text, and memory that is freed together. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

typedef struct {
    char text[1024];
} Error;

void error_set(Error *error, const char *format, ...) PRINTF_LIKE(2);
/* Sets the message and is false, for `return FAIL(error, ...)`. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)

/* Appends to the string in `text`, dropping what does not fit. */
void text_append(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
#define APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
#define SET_TEXT(array, ...) ((array)[0] = '\0', APPEND(array, __VA_ARGS__))

/* A short string returned by value, to be used as a printf argument. */
typedef struct {
    char text[192];
} Text;

Text count_text(int64_t count); /* 1,024 */
Text number_text(double value); /* the fewest digits that read back exactly */
Text bytes_text(double bytes);  /* 1.5 GB */

/* Blocks of memory with one lifetime. Zero is an empty pool. */
typedef struct {
    struct PoolBlock *blocks;
    bool exhausted; /* some request was refused, so a run of requests needs one check */
} Pool;

void *pool_take(Pool *pool, int64_t count, size_t size);
void *pool_zeros(Pool *pool, int64_t count, size_t size);
char *pool_text(Pool *pool, const char *text);
/* Returns `items`, or a larger copy of them, with room for count + 1; NULL if memory runs out. */
void *pool_grow(Pool *pool, void *items, int64_t count, int64_t *capacity, size_t size);
void pool_give_back(Pool *pool, const void *data); /* frees one block early */
void pool_adopt(Pool *pool, Pool *other);          /* takes over its blocks */
void pool_free(Pool *pool);

/* Returns `items` with room for count + 1 of them, or NULL with `items` still valid. */
void *array_grow(void *items, int64_t count, int64_t *capacity, size_t size);

uint64_t hash_mix(uint64_t hash, uint64_t value);
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

double seconds_now(void); /* monotonic, and the same in every process */
