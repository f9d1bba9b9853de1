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

/* Reads back what write_json wrote. The run must be freed either way. */
bool report_parse(Bytes text, Run *run, Error *error);
