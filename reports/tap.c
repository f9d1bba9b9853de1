#include "reports/tap.h"

#include <inttypes.h>

#include "reports/escape.h"
#include "reports/subject_notes.h"
#include "results/exit_status.h"

static void put_point(FILE *file, bool ok, int64_t *number, const SubjectRun *subject) {
    fprintf(file, "%sok %" PRId64 " - ", ok ? "" : "not ", ++*number);
    put_clean(file, subject->subject.name, "\\#");
}

static void put_line(FILE *file, const char *start, const char *text) {
    fputs(start, file);
    put_clean(file, text, "");
    fputc('\n', file);
}

static void put_value(FILE *file, const char *key, const char *value) {
    fprintf(file, "  %s: \"", key);
    put_clean(file, value, "\\\"");
    fputs("\"\n", file);
}

static void put_case(FILE *file, int64_t *number, const SubjectRun *subject, int64_t index) {
    const Record *record = &subject->records[index];
    put_point(file, record->verdict != FAILED, number, subject);
    fprintf(file, " %s", case_id(&subject->cases[index]).text);
    if (record->verdict == SKIPPED || record->verdict == NOT_REACHED) {
        put_line(file, record->verdict == SKIPPED ? " # SKIP " : " # SKIP not run: ",
                 record_reason(subject, record));
        return;
    }
    static const char *const ENDINGS[] = {
        "\n", [KNOWN] = " # TODO known failure\n", [FIXED] = " # TODO known failure, now fixed\n"};
    fputs(ENDINGS[record->baseline], file);
    if (record->verdict == PASSED) {
        for (Direction d = 0; d < DIRECTION_COUNT; d++)
            if (record->skipped[d])
                put_line(file,
                         d == FORWARD ? "# forward not checked: " : "# backward not checked: ",
                         record->skipped[d]);
        return;
    }
    ReportLine lines[MOST_LINES];
    int count = failure_lines(subject, index, lines);
    fputs("  ---\n", file);
    for (int i = 0; i < count; i++)
        put_value(file, lines[i].name, lines[i].value);
    fputs("  ...\n", file);
}

static void put_subject(FILE *file, int64_t *number, const SubjectRun *subject) {
    if (subject->skipped) {
        put_point(file, true, number, subject);
        put_line(file, " # SKIP ", subject->skipped);
        return;
    }
    for (int64_t i = 0; i < subject->count; i++)
        put_case(file, number, subject, i);
    Note notes[MOST_NOTES];
    for (int i = 0, count = subject_notes(subject, notes); i < count; i++)
        put_line(file, short_text("# %s: ", notes[i].name).text, notes[i].value.text);
    LongText gaps[MOST_GAPS];
    for (int i = 0, count = subject_gaps(subject, gaps); i < count; i++)
        put_line(file, "# not checked: ", gaps[i].text);
}

bool write_tap(FILE *file, const Run *run) {
    bool incomplete = run_is_incomplete(run);
    int64_t points = incomplete;
    for (int s = 0; s < run->subject_count; s++)
        points += run->subjects[s].skipped ? 1 : run->subjects[s].count;
    fprintf(file, "TAP version 13\n1..%" PRId64 "\n", points);
    Fact facts[FACT_COUNT];
    run_facts(run, facts);
    for (int i = 0; i < FACT_COUNT; i++) {
        fprintf(file, "# %s: ", facts[i].name);
        put_line(file, "", facts[i].value.text);
    }
    int64_t number = 0;
    for (int s = 0; s < run->subject_count; s++)
        put_subject(file, &number, &run->subjects[s]);
    LongText why;
    run_conclusion(run, &why);
    if (incomplete) /* or a reader that never sees the exit code would take it for a pass */
        fprintf(file, "not ok %" PRId64 " - the run is complete\n", ++number);
    if (*why.text)
        put_line(file, "# incomplete: ", why.text);
    return true;
}
