#include "reports/escape.h"

#include <stdlib.h>
#include <string.h>

/* The length of the printable character at `text`, or 0 if there is none. */
static int printable_length(const char *text) {
    static const uint32_t LEAST[] = {0, 0x20, 0xa0, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    int length = bytes[0] < 0x7f   ? 1
                 : bytes[0] < 0xc0 ? 0
                 : bytes[0] < 0xe0 ? 2
                 : bytes[0] < 0xf0 ? 3
                                   : 4;
    uint32_t code = length > 1 ? bytes[0] & 0xffU >> length : bytes[0];
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool refused_by_xml = code == 0xfffe || code == 0xffff || code > 0x10ffff;
    return code < LEAST[length] || surrogate || breaks_or_reorders || refused_by_xml ? 0 : length;
}

void put_clean(FILE *file, const char *text, const char *escaped) {
    while (*text) {
        int length = printable_length(text);
        if (strchr(escaped, length ? *text : '\\'))
            fputc('\\', file);
        if (length)
            fwrite(text, 1, (size_t)length, file);
        else
            fprintf(file, "\\x%02x", (unsigned char)*text);
        text += MAX(length, 1);
    }
}

const char *cleaned(Pool *pool, const char *text) {
    char *clean = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&clean, &size);
    if (file)
        put_clean(file, text, "");
    const char *kept = file && !fclose(file) ? pool_text(pool, clean) : NULL;
    pool->exhausted |= !kept;
    free(clean);
    return kept ? kept : "";
}

void put_shell_word(FILE *file, const char *text) {
    static const char SAFE[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (*text && !text[strspn(text, SAFE)]) {
        fputs(text, file);
        return;
    }
    fputc('\'', file);
    for (int length = 0; *text; text += MAX(length, 1)) {
        length = printable_length(text);
        if (*text == '\'')
            fputs("'\\''", file);
        else if (length)
            fwrite(text, 1, (size_t)length, file);
        else
            fprintf(file, "'$'\\x%02x''", (unsigned char)*text);
    }
    fputc('\'', file);
}
