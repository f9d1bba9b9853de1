#include "reports/charts.h"

#include <math.h>

#include "plan/features.h"
#include "reports/grid.h"

static void open_chart(FILE *file, const char *kind, const char *label, int width, int height) {
    fprintf(file,
            "<svg class=\"%s\" role=\"img\" aria-label=\"%s\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\">\n",
            kind, label, width, height, width, height);
}

static void put_label(FILE *file, const char *anchor, int x, int y, const char *text) {
    fprintf(file, "<text text-anchor=\"%s\" x=\"%d\" y=\"%d\">%s</text>", anchor, x, y, text);
}

static void put_box(FILE *file, const char *kind, const double box[4], const char *title) {
    fprintf(file, "<rect class=\"%s\" x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\">", kind, box[0],
            box[1], box[2], box[3]);
    fprintf(file, *title ? "<title>%s</title></rect>" : "%s</rect>", title);
}

/* A cell is filled from below by the share of its cases that failed; one failure always shows. */
static void put_cell(FILE *file, const Grid *grid, int row, int col, double x, double y,
                     double size) {
    const Cell *cell = &grid->cells[row][col];
    Text title = short_text("rows %s, cols %s: %d passed, %d failed, %d skipped",
                            band_text(&grid->rows, row).text, band_text(&grid->cols, col).text,
                            cell->passed, cell->failed, cell->unchecked);
    if (cell->passed || cell->unchecked)
        put_box(file, cell->passed ? "pass" : "skip", (double[]){x, y, size, size}, title.text);
    double height =
        cell->failed ? size * MAX((double)cell->failed / (cell->failed + cell->passed), 0.25) : 0;
    if (cell->failed)
        put_box(file, "fail", (double[]){x, y + size - height, size, height}, title.text);
}

void chart_grid(FILE *file, const SubjectRun *subject) {
    enum { LEFT = 104, TOP = 22, BELOW = 92 };
    Grid grid;
    grid_make(&grid, subject);
    int step = grid.cols.count > 36 ? 13 : 21;
    int bottom = TOP + step * grid.rows.count;
    open_chart(file, "grid", "passes and failures by rows and cols",
               LEFT + step * grid.cols.count + 44, bottom + BELOW);
    put_label(file, "end", LEFT - 6, 12, "rows");
    put_label(file, "end", LEFT - 40, bottom + 40, "cols");
    for (int row = 0; row < grid.rows.count; row++) {
        put_label(file, "end", LEFT - 6, TOP + row * step + step / 2 + 3,
                  band_text(&grid.rows, row).text);
        for (int col = 0; col < grid.cols.count; col++)
            put_cell(file, &grid, row, col, LEFT + col * step, TOP + row * step, step - 2);
        fputc('\n', file);
    }
    for (int col = 0; col < grid.cols.count; col++)
        fprintf(file,
                "<text text-anchor=\"end\" transform=\"translate(%d %d) rotate(-70)\">%s</text>",
                LEFT + col * step + step / 2 + 3, bottom + 6, band_text(&grid.cols, col).text);
    fputs("</svg>\n", file);
}

/* Each step of heat ends at one of these scores; the last has no end. */
static const struct {
    const char *kind, *label;
    double most;
} HEATS[] = {{"h0", "&#8804; 0.5", 0.5}, {"h1", "&#8804; 1", 1},        {"h2", "&#8804; 10", 10},
             {"h3", "&#8804; 100", 100}, {"h4", "&#8804; 10,000", 1e4}, {"h5", "more", INFINITY}};

static int heat_of(double score) {
    int heat = 0;
    while (heat < COUNT_OF(HEATS) - 1 && !(score <= HEATS[heat].most))
        heat++;
    return heat;
}

void chart_heat(FILE *file, const ErrorMap *map) {
    enum { LEFT = 52, TOP = 18, WIDTH = 448, LEGEND = 34 };
    int wide = MIN(WIDTH / MAX(map->cell_cols, 1), 32);
    int tall = MIN(192 / MAX(map->cell_rows, 1), 24);
    int bottom = TOP + tall * map->cell_rows;
    open_chart(file, "heat", "error over budget", LEFT + WIDTH, bottom + LEGEND);
    put_label(file, "start", LEFT, 11, "0");
    if (map->cols > 1)
        put_label(file, "end", LEFT + wide * map->cell_cols, 11, count_text(map->cols - 1).text);
    put_label(file, "end", LEFT - 6, TOP + 9, "0");
    if (map->rows > 1)
        put_label(file, "end", LEFT - 6, bottom, count_text(map->rows - 1).text);
    for (int row = 0; row < map->cell_rows; row++)
        for (int first = 0, end = 0; first < map->cell_cols; first = end) { /* a box for each run */
            int heat = heat_of(map->scores[row][first]);
            while (end < map->cell_cols && heat_of(map->scores[row][end]) == heat)
                end++;
            put_box(file, HEATS[heat].kind,
                    (double[]){LEFT + first * wide, TOP + row * tall, (end - first) * wide, tall},
                    "");
        }
    for (int heat = 0; heat < COUNT_OF(HEATS); heat++) {
        put_box(file, HEATS[heat].kind, (double[]){LEFT + heat * 76, bottom + 14, 12, 12}, "");
        put_label(file, "start", LEFT + heat * 76 + 16, bottom + 24, HEATS[heat].label);
    }
    fputs("</svg>\n", file);
}

void chart_headroom(FILE *file, const SubjectRun *subject) {
    enum { BINS = 10, STEP = 42, LEFT = 14, TOP = 18, HEIGHT = 110 };
    int64_t counts[BINS] = {0};
    int64_t most = 1;
    for (int64_t i = 0; i < subject->count; i++)
        if (subject->records[i].verdict == PASSED) {
            int bin = (int)MIN(MAX(subject->records[i].score, 0) * BINS, BINS - 1);
            counts[bin]++;
            most = MAX(most, counts[bin]);
        }
    open_chart(file, "headroom", "passing cases by the share of the budget used",
               2 * LEFT + BINS * STEP + 8, TOP + HEIGHT + 20);
    for (int bin = 0; bin <= BINS; bin++) {
        Text edge = short_text("%d%%", 100 * bin / BINS);
        put_label(file, "middle", LEFT + bin * STEP, TOP + HEIGHT + 15, edge.text);
        if (bin == BINS || !counts[bin])
            continue;
        int height = (int)MAX(HEIGHT * counts[bin] / most, 2);
        put_box(file, "pass",
                (double[]){LEFT + bin * STEP + 1, TOP + HEIGHT - height, STEP - 2, height}, "");
        put_label(file, "middle", LEFT + bin * STEP + STEP / 2, TOP + HEIGHT - height - 4,
                  count_text(counts[bin]).text);
    }
    put_box(file, "skip", (double[]){LEFT, TOP + HEIGHT, BINS * STEP, 1}, "");
    fputs("</svg>\n", file);
}

void chart_speed(FILE *file, const Timing *timing, int subject) {
    enum { FULL = 300, WIDTH = 400, HEIGHT = 14 };
    static const char *const KINDS[] = {"s0", "s1", "s2", "s3"};
    double share =
        timing->copy_speed > 0 ? timing->bytes / timing->seconds / timing->copy_speed : 0;
    Text label = short_text("%.0f%%", 100 * share);
    open_chart(file, "bar", "share of a copy's speed", WIDTH, HEIGHT);
    put_box(file, "skip", (double[]){0, 0, FULL, HEIGHT}, "");
    put_box(file, KINDS[subject % COUNT_OF(KINDS)],
            (double[]){0, 0, FULL * MIN(share, 1.2), HEIGHT}, "");
    put_label(file, "end", WIDTH, HEIGHT - 3, label.text);
    fputs("</svg>", file);
}
