#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool parse_integer(const char *text, int64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && !errno;
}

bool parse_unsigned(const char *text, uint64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

bool parse_finite(const char *text, double *value) {
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

bool parse_whole(const char *text, int64_t least, int64_t most, int64_t *value, Error *error) {
    return (parse_integer(text, value) && *value >= least && *value <= most) ||
           FAIL(error, "'%.80s' is not allowed; give a whole number from %s to %s", text,
                count_text(least).text, count_text(most).text);
}

bool parse_amount(const char *text, bool may_be_zero, double *value, Error *error) {
    return (parse_finite(text, value) && (*value > 0 || (may_be_zero && *value == 0))) ||
           FAIL(error, "'%.80s' is not allowed; give a number %s", text,
                may_be_zero ? "that is 0 or more" : "above 0");
}

bool parse_duration(const char *text, double *seconds, Error *error) {
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"ms", 1e-3}, {"min", 60}, {"s", 1}, {"m", 60}, {"h", 3600}, {"", 1}};
    const char *at = text;
    for (*seconds = 0; isdigit((unsigned char)*at);) {
        char *end = NULL;
        double amount = strtod(at, &end);
        int unit = 0;
        while (strncmp(end, UNITS[unit].name, strlen(UNITS[unit].name)) != 0)
            unit++;
        *seconds += amount * UNITS[unit].seconds;
        at = end + strlen(UNITS[unit].name);
    }
    return (!*at && *seconds > 0 && isfinite(*seconds)) ||
           FAIL(error, "'%.80s' is not a time; write one such as 90s, 10m or 1h30m", text);
}

bool same_name(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "-_");
        b += strspn(b, "-_");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (!*a)
            return true;
    }
}

enum { LONGEST_NAME = 63 };

static int edit_distance(const char *a, const char *b) {
    int row[LONGEST_NAME + 1];
    int length = (int)strnlen(b, LONGEST_NAME);
    for (int j = 0; j <= LONGEST_NAME; j++)
        row[j] = j;
    for (int i = 0; a[i] && i < LONGEST_NAME; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replace = diagonal + (tolower((unsigned char)a[i]) != b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

int nearest_name(const char *text, const char *const *names, int count) {
    int nearest = -1;
    int least = 2 + (int)strnlen(text, LONGEST_NAME) / 4;
    for (int i = 0; i < count; i++) {
        int distance = edit_distance(text, names[i]);
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

bool parse_name(const char *text, const char *kind, const char *const *names, int count, int *index,
                Error *error) {
    for (*index = 0; *index < count; ++*index)
        if (same_name(text, names[*index]))
            return true;
    error_set(error, "unknown %s '%.80s'; use one of", kind, text);
    for (int i = 0; i < count; i++)
        APPEND(error->text, "%s %s", i ? "," : "", names[i]);
    return false;
}
