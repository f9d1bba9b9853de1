#include "reports/versioned_json.h"

#include <errno.h>

const StoredFormat REPORT_FORMAT = {"normcheck-report", 1, "JSON report"};

/* Some tools write every number back as a real, such as 1.0. Anything else gives 0. */
static json_int_t whole_number(const json_t *json) {
    double value = json_number_value(json);
    return fabs(value) <= INT32_MAX && value == floor(value) ? (json_int_t)value : 0;
}

json_t *stored_parse(Bytes text, const StoredFormat *format, Error *error) {
    size_t mark = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t problem;
    errno = 0;
    json_t *json = json_loadb(text.data + mark, text.size - mark, JSON_REJECT_DUPLICATES, &problem);
    const char *name = json_string_value(json_object_get(json, "format"));
    json_int_t version = whole_number(json_object_get(json, "format_version"));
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
    json_int_t edition = stored ? whole_number(stored) : FIRST_EDITION;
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
