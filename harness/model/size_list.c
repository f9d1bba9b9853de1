#include "model/size_list.h"

#include <inttypes.h>
#include <string.h>

const char *const SIZE_LIST_NAMES[SIZE_LIST_COUNT] = {"cols", "channels", "groups"};

static int place_of(const SizeList *list, int64_t size) {
    int at = 0;
    while (at < list->count && list->sizes[at] < size)
        at++;
    return at;
}

bool size_list_add(SizeList *list, int64_t size, Error *error) {
    if (size < 1 || size > MOST_DECLARED_SIZE)
        return FAIL(error, "has the size %" PRId64 "; use 1 to 2^22", size);
    int at = place_of(list, size);
    if (at < list->count && list->sizes[at] == size)
        return true;
    if (list->count == NC_MAX_SIZES)
        return FAIL(error, "has over %d sizes; list fewer, or use `cols_multiple`", NC_MAX_SIZES);
    memmove(&list->sizes[at + 1], &list->sizes[at], (size_t)(list->count++ - at) * sizeof(int32_t));
    list->sizes[at] = (int32_t)size;
    return true;
}

bool size_list_takes(const SizeList *list, int64_t size) {
    return size_list_nearest(list, size) == size;
}

int64_t size_list_nearest(const SizeList *list, int64_t size) {
    return list->count ? list->sizes[MIN(place_of(list, size), list->count - 1)] : size;
}

LongText size_list_text(const SizeList *list) {
    LongText text = {""};
    for (int i = 0; i < list->count; i++)
        list_append(&text, short_text("%d", list->sizes[i]).text);
    return text;
}
