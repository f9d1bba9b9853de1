#include "reports/console_explain.h"

#include <math.h>

#include "model/case_tensors.h"
#include "reports/console.h"
#include "reports/escape.h"

/* Of a large tensor that is wrong; a right one gets its one closest call. */
enum { WORST_SHOWN = 8 };

static void put_checks(FILE *file, const Record *record, const Palette *color) {
    fprintf(file, "\n  %s%-18s %-13s %s%s\n", color->strong, "check", "forward", "backward",
            color->plain);
    for (Check check = 0; check < CHECK_COUNT; check++) {
        if (check_is_occasional(check) && !record->outcomes[FORWARD][check] &&
            !record->outcomes[BACKWARD][check])
            continue;
        fprintf(file, "  %-18s", CHECK_NAMES[check]);
        for (Direction d = 0; d < DIRECTION_COUNT; d++) {
            Outcome outcome = record->outcomes[d][check];
            fprintf(file, " %s%-*s%s", outcome == OUTCOME_FAIL ? color->bad : "",
                    d == FORWARD ? 13 : 0,
                    outcome == OUTCOME_NOT_RUN ? "-" : OUTCOME_NAMES[outcome], color->plain);
        }
        fputc('\n', file);
    }
    if (record->outcomes[BACKWARD][CHECK_REFERENCE] != OUTCOME_NOT_RUN)
        fprintf(file, "  %s\n", gradient_reading(record));
}

static void put_listing(FILE *file, const Case *c, TensorId tensor, const Listing *listing,
                        const Palette *color) {
    bool whole = listing->count == listing->listed;
    int digits = c->dtype == F64 ? 16 : 8;
    fprintf(file, "\n  %s%s%s: %s of %s wrong%s\n", color->strong, TENSOR_NAMES[tensor],
            color->plain, count_text(listing->wrong).text, count_text(listing->count).text,
            listing->wrong && !whole ? "; the worst are" : "");
    if (!listing->wrong)
        return;
    fprintf(file, "    %s%-14s %*s %*s %9s %9s%s\n", color->faint, "index", digits + 7, "got",
            digits + 7, "want", "budget", "used", color->plain);
    for (int i = 0; i < (whole ? listing->listed : MIN(listing->wrong, WORST_SHOWN)); i++) {
        const Element *e = &listing->elements[i];
        fprintf(file, "    %s%-14s %*.*g %*.*g %9.2g %9.3g%s%s\n", e->score > 1 ? color->bad : "",
                position_text(c, tensor, e->index).text, digits + 7, digits,
                isnan(e->got) ? NAN : e->got, digits + 7, digits, e->want, e->budget, e->score,
                e->score > 1 ? "  <-" : "", color->plain);
    }
}

static void put_map(FILE *file, const ElementDetails *details, const Palette *color) {
    const ErrorMap *map = &details->map;
    fprintf(file, "\n  %s%s%s as %s by %s%s (. within budget, x over it, X over 100 times)\n",
            color->strong, TENSOR_NAMES[map->tensor], color->plain, count_text(map->rows).text,
            count_text(map->cols).text,
            map->rows > MAP_ROWS || map->cols > MAP_COLS ? ", the worst of each cell" : "");
    for (int row = 0; row < map->cell_rows; row++) {
        fprintf(file, "  %s%9s%s ", color->faint,
                count_text((row * map->rows + map->cell_rows - 1) / map->cell_rows).text,
                color->plain);
        for (int col = 0; col < map->cell_cols; col++) {
            float score = map->scores[row][col];
            if (score <= 1)
                fputc('.', file);
            else
                fprintf(file, "%s%c%s", color->bad, score <= 100 ? 'x' : 'X', color->plain);
        }
        fputc('\n', file);
    }
}

static void put_case(FILE *file, const SubjectRun *subject, const Palette *color) {
    const Record *record = &subject->records[0];
    for (int g = 0; g < subject->group_count; g++)
        console_group(file, subject, &subject->groups[g], color);
    if (record->verdict != FAILED) {
        fprintf(file, "\n%s ", record->verdict == PASSED ? "PASS" : "SKIP");
        put_clean(file, subject->subject.name, "");
        fprintf(file, " %s\n", case_id(&subject->cases[0]).text);
    }
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        if (record->skipped[d])
            console_labelled(file, DIRECTION_NAMES[d], record->skipped[d]);
    put_checks(file, record, color);
    for (Direction d = 0; subject->details && d < DIRECTION_COUNT; d++) {
        const ElementDetails *details = &subject->details[d];
        FOR_EACH_TENSOR (tensor, ALL_TENSORS)
            if (details->of[tensor].count)
                put_listing(file, &subject->cases[0], tensor, &details->of[tensor], color);
        if (*details->pattern)
            put_map(file, details, color);
    }
    for (int i = 0; i < MOST_DEBUGGERS && subject->debug[i]; i++) {
        fputs(i ? "" : "\n", file);
        console_labelled(file, "debug", subject->debug[i]);
    }
}

bool write_explanation(FILE *file, const Run *run) {
    Palette color = palette_for(file);
    console_heading(file, run);
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++)
        if (s->count)
            put_case(file, s, &color);
    if (run->subject_count == 1 && *run->subjects->subject.caveat) {
        fputc('\n', file);
        console_labelled(file, "unchecked", run->subjects->subject.caveat);
    }
    console_verdict(file, run, &color);
    return true;
}
