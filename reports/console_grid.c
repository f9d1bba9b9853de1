#include "reports/console_grid.h"

#include <inttypes.h>

#include "reports/escape.h"
#include "reports/grid.h"

static void put_cell(FILE *file, const Cell *cell, int width, const Palette *color) {
    const char *mark = cell->failed      ? (cell->passed ? "x" : "X")
                       : cell->passed    ? "."
                       : cell->unchecked ? "-"
                                         : " ";
    fprintf(file, "%s%*s%s", cell->failed ? color->bad : "", width, mark,
            cell->failed ? color->plain : "");
}

/* Numbers that do not fit their column are written downwards. */
static void put_heads(FILE *file, const Bands *cols, int width, int digits) {
    for (int line = 0; line < (width > digits ? 1 : digits); line++) {
        fprintf(file, "  %14s", line ? "" : "rows \\ cols");
        for (int col = 0; col < cols->count; col++) {
            Text number = short_text("%*" PRId64, digits, cols->most[col]);
            fprintf(file, "%*.*s", width, width > digits ? digits : 1, number.text + line);
        }
        fputc('\n', file);
    }
}

void console_grid(FILE *file, const SubjectRun *subject, const Palette *color) {
    enum { ROOM = 80 };
    Grid grid;
    grid_make(&grid, subject);
    int digits = snprintf(NULL, 0, "%" PRId64, grid.cols.most[grid.cols.count - 1]);
    int width = (digits + 1) * grid.cols.count <= ROOM ? digits + 1
                : 2 * grid.cols.count <= ROOM          ? 2
                                                       : 1;
    bool banded =
        memcmp(grid.cols.least, grid.cols.most, sizeof(int64_t) * (size_t)grid.cols.count) != 0;
    fputc('\n', file);
    put_clean(file, subject->subject.name, "");
    fprintf(file, ": . passed, X failed, x some failed, - not checked%s\n",
            banded ? "; each column is a band of cols up to its number" : "");
    put_heads(file, &grid.cols, width, digits);
    for (int row = 0; row < grid.rows.count; row++) {
        fprintf(file, "  %14s", band_text(&grid.rows, row).text);
        for (int col = 0; col < grid.cols.count; col++)
            put_cell(file, &grid.cells[row][col], width, color);
        fputc('\n', file);
    }
}
