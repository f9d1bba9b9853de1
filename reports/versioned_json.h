/* The JSON formats that users keep. Within a version, keys are only ever added. */
#pragma once

#include <jansson.h>

#include "base/file.h"
#include "results/run_result.h"

typedef struct {
    const char *name;
    int version;
    const char *noun;
} StoredFormat;

extern const StoredFormat REPORT_FORMAT;

/* Room for the report of ten million cases. */
#define MOST_STORED_BYTES ((size_t)4 << 30)

/* NULL unless it is JSON of that format, in a version that this program reads. */
json_t *stored_parse(Bytes text, const StoredFormat *format, Error *error);

/* The `edition` of such a file, which is the first if it has none. 0 if it is no edition of ours.
 */
int stored_edition(const json_t *json, Error *error);
