/* What every layer needs: errors as values, and text of bounded length. */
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

/* Appends to the string in `text`, ending it with "..." if not all fits. */
void text_append(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
#define APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
#define SET_TEXT(array, ...) ((array)[0] = '\0', APPEND(array, __VA_ARGS__))

/* A short string returned by value, to be used as a printf argument. */
typedef struct {
    char text[192];
} Text;

Text short_text(const char *format, ...) PRINTF_LIKE(1);
Text count_text(int64_t count); /* 1,024 */
Text number_text(double value); /* the fewest digits that read back exactly */
Text bytes_text(double bytes);  /* 1.5 GB */

/* Such as "3 elements past its end", for a byte `offset` from the start of a block. */
Text describe_outside(int64_t offset, size_t bytes, size_t element_size);

/* As a Text, for a line or a list. */
typedef struct {
    char text[1024];
} LongText;

LongText long_text(const char *format, ...) PRINTF_LIKE(1);

/* Adds an item to a list that is separated by commas. */
void list_append(LongText *list, const char *item);

static inline bool has_bit(uint64_t set, unsigned bit) {
    return set >> bit & 1;
}
