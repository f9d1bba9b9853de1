#include "model/fills.h"

#include "base/parse.h"

const char *const FILL_NAMES[FILL_COUNT + 1] = {"normal", "varied",   "offset", "plateau", "tiny",
                                                "large",  "constant", "tail",   "impulse", "vast",
                                                "seesaw", "range",    "given"};

bool fill_parse(const char *text, Fill *fill, Error *error) {
    int index = 0;
    bool known = parse_name(text, "fill", FILL_NAMES, FILL_COUNT, &index, error);
    *fill = (Fill)index;
    return known;
}
