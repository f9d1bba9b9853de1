
#include "diagnose/error_pattern.h"

#include <inttypes.h>

#include "base/portable_math.h"

/* The rows, or the columns, that have a wrong element. */
typedef struct {
    int64_t size, count, first, last;
    int64_t period; /* the greatest common divisor of the gaps between them */
} Marks;

static Marks find_marks(const double *scores, int64_t size, int64_t step, int64_t across,
                        int64_t across_step) {
    Marks marks = {.size = size};
    for (int64_t line = 0; line < size; line++) {
        int64_t at = 0;
        while (at < across && scores[line * step + at * across_step] <= 1)
            at++;
        if (at == across)
            continue;
        marks.period = marks.count ? common_divisor(line - marks.last, marks.period) : 0;
        marks.first = marks.count++ ? marks.first : line;
        marks.last = line;
    }
    return marks;
}

/* A wrong value can land within its budget by chance, so nine in ten count as all. */
static bool nearly_all(int64_t count, int64_t of) {
    return count * 10 >= of * 9;
}

/* Empty if the marks follow no rule that narrows them down. */
static Text describe_marks(Marks m, const char *unit) {
    Text result = {""};
    int64_t span = m.last - m.first + 1;
    bool solid = nearly_all(m.count, span);
    bool periodic = m.period > 1 && m.count >= 3 && m.count * m.period * 10 >= m.size * 7;
    bool at_end = m.last == m.size - 1;
    if (m.count == m.size)
        return result;
    if (m.count == 1 && (at_end || m.first == 0))
        SET_TEXT(result.text, "the %s %s", at_end ? "last" : "first", unit);
    else if (m.count == 1)
        SET_TEXT(result.text, "%s %" PRId64, unit, m.first);
    else if (periodic)
        SET_TEXT(result.text, "each %s whose number is %" PRId64 " modulo %" PRId64, unit,
                 m.first % m.period, m.period);
    else if (solid && span == m.size - 1)
        SET_TEXT(result.text, "every %s but the %s", unit, at_end ? "first" : "last");
    else if (solid && at_end && m.first > 0)
        SET_TEXT(result.text, "the last %" PRId64 " %ss, from %" PRId64 " on", span, unit, m.first);
    else if (solid && span < m.size)
        SET_TEXT(result.text, "%ss %" PRId64 " to %" PRId64, unit, m.first, m.last);
    return result;
}

Text describe_pattern(const double *scores, int64_t rows, int64_t cols, const char *row,
                      const char *col) {
    Marks row_marks = find_marks(scores, rows, cols, cols, 1);
    Marks col_marks = find_marks(scores, cols, 1, rows, cols);
    Text down = describe_marks(row_marks, row);
    Text along = describe_marks(col_marks, col);
    int64_t wrong = 0;
    for (int64_t i = 0; i < rows * cols; i++)
        wrong += scores[i] > 1;
    Text result;
    if (*down.text || *along.text)
        SET_TEXT(result.text, "only in %s%s%s", down.text,
                 *down.text && *along.text ? ", and there only in " : "", along.text);
    else if (nearly_all(wrong, rows * cols))
        SET_TEXT(result.text, "%severywhere", wrong < rows * cols ? "nearly " : "");
    else if (nearly_all(wrong, row_marks.count * cols) && cols > 1)
        SET_TEXT(result.text, "throughout %s of %s %ss", count_text(row_marks.count).text,
                 count_text(rows).text, row);
    else if (nearly_all(wrong, col_marks.count * rows) && rows > 1)
        SET_TEXT(result.text, "throughout %s of %s %ss", count_text(col_marks.count).text,
                 count_text(cols).text, col);
    else
        SET_TEXT(result.text, "here and there: %s of %s elements", count_text(wrong).text,
                 count_text(rows * cols).text);
    return result;
}
