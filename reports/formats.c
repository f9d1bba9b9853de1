#include "reports/formats.h"

#include "reports/html.h"
#include "reports/json.h"
#include "reports/junit.h"
#include "reports/tap.h"

const Format FORMATS[FORMAT_COUNT] = {
    {"tap", write_tap}, {"junit", write_junit}, {"json", write_json}, {"html", write_html}};
