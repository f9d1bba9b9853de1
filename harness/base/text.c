#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void
append_arguments(char *text, size_t size, const char *format, va_list arguments) {
    static const char CUT_MARK[] = "...";
    size_t used = strlen(text);
    int length = vsnprintf(text + used, size - used, format, arguments);
    if (used + (size_t)length >= size && size >= sizeof CUT_MARK)
        memcpy(text + size - sizeof CUT_MARK, CUT_MARK, sizeof CUT_MARK);
}

void error_set(Error *error, const char *format, ...) {
    Error fresh = {""}; /* so that a message may quote the one it replaces */
    va_list arguments;
    va_start(arguments, format);
    append_arguments(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *error = fresh;
}

void text_append(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_arguments(text, size, format, arguments);
    va_end(arguments);
}

Text short_text(const char *format, ...) {
    Text result = {""};
    va_list arguments;
    va_start(arguments, format);
    append_arguments(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

LongText long_text(const char *format, ...) {
    LongText result = {""};
    va_list arguments;
    va_start(arguments, format);
    append_arguments(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

void list_append(LongText *list, const char *item) {
    APPEND(list->text, "%s%s", *list->text ? ", " : "", item);
}

Text count_text(int64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    Text result = {""};
    for (int i = 0; i < length; i++) {
        bool comma = i > (count < 0) && (length - i) % 3 == 0;
        APPEND(result.text, "%s%c", comma ? "," : "", digits[i]);
    }
    return result;
}

Text number_text(double value) {
    Text result;
    for (int digits = 1; digits <= 17; digits++) {
        SET_TEXT(result.text, "%.*g", digits, value);
        if (strtod(result.text, NULL) == value && (digits > 6 || !strstr(result.text, "e+")))
            break;
    }
    char *padding = strstr(result.text, "e-0");
    if (padding)
        memmove(padding + 2, padding + 3, strlen(padding + 2));
    return result;
}

Text bytes_text(double bytes) {
    Text result;
    if (bytes >= 1e9)
        SET_TEXT(result.text, "%.1f GB", bytes / 1e9);
    else
        SET_TEXT(result.text, "%.0f MB", bytes / 1e6);
    return result;
}

Text describe_outside(int64_t offset, size_t bytes, size_t element_size) {
    int64_t beyond = offset < 0 ? -offset - 1 : offset - (int64_t)bytes;
    int64_t count = beyond / (int64_t)element_size + 1;
    return short_text("%s %s%s %s", count_text(count).text, element_size == 1 ? "byte" : "element",
                      count == 1 ? "" : "s", offset < 0 ? "before its start" : "past its end");
}
