#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

void error_set(Error *error, const char *format, ...) {
    Error fresh; /* so that a message may quote the one it replaces */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *error = fresh;
}

void text_append(char *text, size_t size, const char *format, ...) {
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

Text count_text(int64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    Text word = {""};
    for (int i = 0; i < length; i++) {
        bool comma = i > (count < 0) && (length - i) % 3 == 0;
        APPEND(word.text, "%s%c", comma ? "," : "", digits[i]);
    }
    return word;
}

Text number_text(double value) {
    Text word;
    for (int digits = 1; digits <= 17; digits++) {
        SET_TEXT(word.text, "%.*g", digits, value);
        if (strtod(word.text, NULL) == value && (digits > 6 || !strstr(word.text, "e+")))
            break;
    }
    char *padding = strstr(word.text, "e-0");
    if (padding)
        memmove(padding + 2, padding + 3, strlen(padding + 2));
    return word;
}

Text bytes_text(double bytes) {
    Text word;
    if (bytes >= 1e9)
        SET_TEXT(word.text, "%.1f GB", bytes / 1e9);
    else
        SET_TEXT(word.text, "%.0f MB", bytes / 1e6);
    return word;
}

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64, LEAST_ALIGNED = 1024 };

struct PoolBlock {
    struct PoolBlock *next;
    void *data;
};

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
    if (bytes >= 2 * HUGE_PAGE) /* or faults on fresh pages take longer than the arithmetic */
        madvise((char *)block + (-(uintptr_t)block % HUGE_PAGE),
                (bytes - HUGE_PAGE) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    char *data = (char *)(block + 1);
    *block = (struct PoolBlock){pool->blocks, slack ? data + -(uintptr_t)data % CACHE_LINE : data};
    pool->blocks = block;
    return block->data;
}

void *pool_zeros(Pool *pool, int64_t count, size_t size) {
    void *data = pool_take(pool, count, size);
    return data ? memset(data, 0, (size_t)count * size) : NULL;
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

/* The finalizer of SplitMix64. Input values depend on it, so it must never change. */
uint64_t hash_mix(uint64_t hash, uint64_t value) {
    uint64_t z = (hash ^ value) + UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(size - at, 8));
        hash = hash_mix(hash, word);
    }
    return hash_mix(hash, size);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
