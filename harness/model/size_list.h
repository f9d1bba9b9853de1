/* The only sizes that a subject takes along one axis. An empty list stands for any. */
#pragma once

#include "base/text.h"
#include "include/normcheck.h"

typedef struct {
    int count;
    int32_t sizes[NC_MAX_SIZES]; /* rising, each once */
} SizeList;

/* The axes that can have one. */
typedef enum { COLS_LIST, CHANNELS_LIST, GROUPS_LIST, SIZE_LIST_COUNT } SizeListId;
extern const char *const SIZE_LIST_NAMES[SIZE_LIST_COUNT];

/* The planner draws no wider group than this. */
enum { MOST_DECLARED_SIZE = 1 << 22 };

bool size_list_add(SizeList *list, int64_t size, Error *error);
bool size_list_takes(const SizeList *list, int64_t size);

/* The least that is at least `size`, or else the greatest. */
int64_t size_list_nearest(const SizeList *list, int64_t size);

LongText size_list_text(const SizeList *list); /* 768, 1024 */
