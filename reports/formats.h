/* The reports that a flag can ask for. */
#pragma once

#include "reports/report.h"

typedef struct {
    const char *flag;
    Writer *write;
} Format;

enum { FORMAT_COUNT = 4 };
extern const Format FORMATS[FORMAT_COUNT];
