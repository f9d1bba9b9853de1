#include "reports/grid.h"

#include <inttypes.h>
#include <string.h>

typedef enum { EXACT, BY_SCALE } Banding;

/* Bands end at powers of two, as a kernel's limits do. */
static int scale_of(int64_t size) {
    return size <= 1 ? (int)size : 65 - __builtin_clzll((uint64_t)size - 1);
}

static int band_from(const Bands *bands, int64_t size, Banding banding) {
    int at = 0;
    while (at < bands->count &&
           (banding == EXACT ? bands->most[at] < size : scale_of(bands->most[at]) < scale_of(size)))
        at++;
    return at;
}

/* False if there is no room for another band. */
static bool band_add(Bands *bands, int64_t size, Banding banding) {
    int at = band_from(bands, size, banding);
    if (at == bands->count || (banding == EXACT ? bands->most[at] != size
                                                : scale_of(bands->most[at]) != scale_of(size))) {
        if (bands->count == MOST_BANDS)
            return false;
        size_t later = sizeof(int64_t) * (size_t)(bands->count++ - at);
        memmove(&bands->least[at + 1], &bands->least[at], later);
        memmove(&bands->most[at + 1], &bands->most[at], later);
        bands->least[at] = bands->most[at] = size;
    }
    bands->least[at] = MIN(bands->least[at], size);
    bands->most[at] = MAX(bands->most[at], size);
    return true;
}

static void find_bands(Bands *bands, const SubjectRun *subject, bool rows) {
    bool fits = false;
    for (Banding banding = EXACT; banding <= BY_SCALE && !fits; banding++) {
        bands->count = 0;
        fits = true;
        for (int64_t i = 0; i < subject->count && fits; i++) {
            View view = case_view(&subject->cases[i]);
            fits = band_add(bands, rows ? view.groups : view.group_size, banding);
        }
    }
}

void grid_make(Grid *grid, const SubjectRun *subject) {
    memset(grid, 0, sizeof *grid);
    find_bands(&grid->rows, subject, true);
    find_bands(&grid->cols, subject, false);
    for (int64_t i = 0; i < subject->count; i++) {
        View view = case_view(&subject->cases[i]);
        Cell *cell = &grid->cells[band_from(&grid->rows, view.groups, EXACT)]
                                 [band_from(&grid->cols, view.group_size, EXACT)];
        Verdict verdict = subject->records[i].verdict;
        *(verdict == PASSED   ? &cell->passed
          : verdict == FAILED ? &cell->failed
                              : &cell->unchecked) += 1;
    }
}

Text band_text(const Bands *bands, int band) {
    Text result = short_text("%" PRId64, bands->least[band]);
    if (bands->most[band] > bands->least[band])
        APPEND(result.text, "..%" PRId64, bands->most[band]);
    return result;
}
