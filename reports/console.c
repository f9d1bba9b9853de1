/* The summary for people: the table, the failures, what was not checked, and the verdict. */
#include "reports/console.h"

#include "reports/console_files.h"
#include "reports/console_grid.h"
#include "reports/escape.h"
#include "reports/subject_notes.h"
#include "results/exit_status.h"

void console_labelled(FILE *file, const char *label, const char *text) {
    fprintf(file, "  %-9s ", label);
    put_clean(file, text, "");
    fputc('\n', file);
}

void console_heading(FILE *file, const Run *run) {
    put_clean(file, run_heading(run).text, "");
    fputc('\n', file);
}

static void put_row(FILE *file, const Tally *tally, const Palette *color) {
    fprintf(file, " %9s %s%9s%s %9s %8s\n", count_text(tally->of[PASSED]).text,
            tally->of[FAILED] ? color->bad : "", count_text(tally->of[FAILED]).text, color->plain,
            count_text(tally->of[SKIPPED] + tally->of[NOT_REACHED]).text, worst_text(tally).text);
}

static void put_table(FILE *file, const Run *run, const Palette *color) {
    Pool pool = {0};
    int width = 0;
    for (int s = 0; s < run->subject_count; s++)
        if (run->subjects[s].count)
            width = MAX(width, MAX((int)strlen(cleaned(&pool, run->subjects[s].subject.name)), 7));
    if (width)
        fprintf(file, "\n%s%-*s  %-13s  %-5s %9s %9s %9s %8s%s\n", color->strong, width, "subject",
                "op", "dtype", "passed", "failed", "skipped", "budget", color->plain);
    for (int s = 0; s < run->subject_count; s++) {
        Tally table[OP_COUNT][X_DTYPE_COUNT];
        subject_table(&run->subjects[s], table);
        const char *name = cleaned(&pool, run->subjects[s].subject.name);
        for (Op op = 0; op < OP_COUNT; op++)
            for (Dtype dtype = 0; dtype < X_DTYPE_COUNT; dtype++) {
                if (!tally_total(&table[op][dtype]))
                    continue;
                fprintf(file, "%-*s  %-13s  %-5s", width, name, OPS[op].name, DTYPES[dtype].name);
                put_row(file, &table[op][dtype], color);
            }
    }
    pool_free(&pool);
}

void console_group(FILE *file, const SubjectRun *subject, const FailureGroup *group,
                   const Palette *color) {
    bool known = group_first_new(subject, group) < 0;
    fprintf(file, "\n%s%s%s ", known ? color->unsure : color->bad, known ? "KNOWN" : "FAIL",
            color->plain);
    put_clean(file, subject->subject.name, "");
    fprintf(file, " %s", case_id(&subject->cases[group->shown]).text);
    if (group->count > 1)
        fprintf(file, "   (and %s case%s like it)", count_text(group->count - 1).text,
                group->count > 2 ? "s" : "");
    fputs("\n  ", file);
    put_clean(file, group->message, "");
    fputc('\n', file);
    ReportLine lines[MOST_LINES];
    for (int i = 0, count = group_lines(subject, group, lines); i < count; i++)
        console_labelled(file, lines[i].name, lines[i].value);
}

static void put_notes(FILE *file, const SubjectRun *subject, const Note *notes, int count) {
    if (!count)
        return;
    fputc('\n', file);
    put_clean(file, subject->subject.name, "");
    fputc('\n', file);
    for (int i = 0; i < count; i++)
        console_labelled(file, notes[i].name, notes[i].value.text);
}

static void put_fixed(FILE *file, const SubjectRun *subject, const Palette *color) {
    enum { MOST_SHOWN = 5 };
    for (int64_t i = 0, shown = 0; i < subject->count && shown < MOST_SHOWN; i++)
        if (subject->records[i].baseline == FIXED) {
            fprintf(file, "%s%sFIXED%s ", shown++ ? "" : "\n", color->good, color->plain);
            put_clean(file, subject->subject.name, "");
            fprintf(file, " %s\n", case_id(&subject->cases[i]).text);
        }
}

static void put_gaps(FILE *file, const Run *run, const Palette *color) {
    bool first = true;
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++) {
        LongText gaps[MOST_GAPS];
        for (int i = 0, count = subject_gaps(s, gaps); i < count; i++, first = false) {
            if (first)
                fprintf(file, "\n%sNot checked%s\n", color->unsure, color->plain);
            fputs("  ", file);
            put_clean(file, s->subject.name, "");
            fputs(": ", file);
            put_clean(file, gaps[i].text, "");
            fputc('\n', file);
        }
    }
}

void console_verdict(FILE *file, const Run *run, const Palette *color) {
    LongText why;
    ExitCode code = run_conclusion(run, &why);
    const char *colors[] = {[EXIT_PASSED] = color->good,
                            [EXIT_FAILED] = color->bad,
                            [EXIT_USAGE] = color->unsure,
                            [EXIT_INCOMPLETE] = color->unsure};
    fprintf(file, "\n%s%s%s: ", colors[code], CONCLUSIONS[code], color->plain);
    put_clean(file, run_summary(run).text, "");
    fputc('\n', file);
}

void console_findings(FILE *file, const Run *run, const Palette *color) {
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++) {
        Note notes[MOST_NOTES];
        for (int g = 0; g < s->group_count; g++)
            console_group(file, s, &s->groups[g], color);
        put_notes(file, s, notes, remedy_notes(s, notes));
    }
    put_gaps(file, run, color);
    console_files(file, run);
    console_verdict(file, run, color);
}

bool write_console(FILE *file, const Run *run) {
    Palette color = palette_for(file);
    console_heading(file, run);
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++) {
        Note notes[MOST_NOTES];
        put_notes(file, s, notes, reading_notes(s, notes));
    }
    put_table(file, run, &color);
    for (int s = 0; s < run->subject_count; s++) {
        if (run->subjects[s].count && run->subjects[s].is_sweep)
            console_grid(file, &run->subjects[s], &color);
        put_fixed(file, &run->subjects[s], &color);
    }
    console_findings(file, run, &color);
    return true;
}
