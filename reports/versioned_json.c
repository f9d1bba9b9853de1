#include "reports/versioned_json.h"

#include <errno.h>

const StoredFormat REPORT_FORMAT = {"normcheck-report", 1, "JSON report"};

/* An integer in place of a real that is one, or NULL. */
static json_t *as_integer(const json_t *json) {
    const double largest_exact = 0x1p53;
    double value = json_real_value(json);
    bool is_whole = json_is_real(json) && fabs(value) <= largest_exact && value == floor(value);
    return is_whole && !(value == 0 && signbit(value)) ? json_integer((json_int_t)value) : NULL;
}

/* Some tools write every number back as a real, such as 1.0. Jansson limits the depth. */
static void restore_integers(json_t *json) {
    const char *key = NULL;
    size_t index = 0;
    json_t *part = NULL;
    json_object_foreach (json, key, part) {
        json_t *whole = as_integer(part);
        if (whole)
            json_object_set_new(json, key, whole);
        else
            restore_integers(part);
    }
    json_array_foreach (json, index, part) {
        json_t *whole = as_integer(part);
        if (whole)
            json_array_set_new(json, index, whole);
        else
            restore_integers(part);
    }
}

json_t *stored_parse(Bytes text, const StoredFormat *format, Error *error) {
    size_t mark = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t problem;
    errno = 0;
    json_t *json = json_loadb(text.data + mark, text.size - mark, JSON_REJECT_DUPLICATES, &problem);
    restore_integers(json);
    const char *name = json_string_value(json_object_get(json, "format"));
    json_int_t version = json_integer_value(json_object_get(json, "format_version"));
    if (!json && errno == ENOMEM) /* which Jansson may report as any kind of error */
        error_set(error, "out of memory; reading it takes about ten times its size");
    else if (!json)
        error_set(error, "line %d: this is not a whole %s: %s", problem.line, format->noun,
                  problem.text);
    else if (!name || strcmp(name, format->name) != 0)
        error_set(error, "this is not a %s of normcheck's, whose `format` is %s", format->noun,
                  format->name);
    else if (version < 1)
        error_set(error, "its `format_version` is not a whole number from 1 to %d; mend it",
                  format->version);
    else if (version > format->version)
        error_set(error,
                  "its format_version is %lld, and this normcheck reads up to %d; use a newer one",
                  (long long)version, format->version);
    else
        return json;
    json_decref(json);
    return NULL;
}

int stored_edition(const json_t *json, Error *error) {
    const json_t *stored = json_object_get(json, "edition");
    json_int_t edition = stored ? json_integer_value(stored) : FIRST_EDITION;
    if (edition >= FIRST_EDITION && edition <= NEWEST_EDITION)
        return (int)edition;
    if (edition > NEWEST_EDITION)
        error_set(error, "it is of edition %lld, and this normcheck has up to %d; use a newer one",
                  (long long)edition, NEWEST_EDITION);
    else
        error_set(error, "its `edition` is not a whole number from %d to %d; mend it",
                  FIRST_EDITION, NEWEST_EDITION);
    return 0;
}
