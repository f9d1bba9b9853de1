#include "reports/github_summary.h"

#include <stdlib.h>

#include "reports/escape.h"
#include "reports/subject_notes.h"
#include "results/exit_status.h"

/* GitHub drops the whole summary of a step that writes more. Each run keeps to a share of it. */
enum { MOST_IN_STEP = 1 << 20, MOST_BYTES = 60000, LAST_WORDS = 100 };

bool summary_has_room(long written) {
    return written + MOST_BYTES + LAST_WORDS <= MOST_IN_STEP;
}

static void put_code(FILE *file, const char *label, const char *text) {
    fprintf(file, "    %-9s ", label);
    put_clean(file, text, "");
    fputc('\n', file);
}

static void put_subject(FILE *file, const SubjectRun *subject) {
    Tally tally = subject_tally(subject);
    LongText gaps[MOST_GAPS];
    fprintf(file, "\n#### %s passed, %s failed, %s not checked\n\n",
            count_text(tally.of[PASSED]).text, count_text(tally.of[FAILED]).text,
            count_text(tally.of[SKIPPED] + tally.of[NOT_REACHED]).text);
    put_code(file, "subject", subject->subject.name);
    Note notes[MOST_NOTES];
    for (int i = 0, count = subject_notes(subject, notes); i < count; i++)
        put_code(file, notes[i].name, notes[i].value.text);
    for (const FailureGroup *g = subject->groups; g < subject->groups + subject->group_count; g++) {
        ReportLine lines[MOST_LINES];
        fputc('\n', file);
        put_code(file, group_first_new(subject, g) < 0 ? "KNOWN" : "FAIL",
                 case_id(&subject->cases[g->shown]).text);
        put_code(file, "seen", g->message);
        for (int i = 0, count = group_lines(subject, g, lines); i < count; i++)
            put_code(file, lines[i].name, lines[i].value);
    }
    for (int i = 0, count = subject_gaps(subject, gaps); i < count; i++)
        put_code(file, "unchecked", gaps[i].text);
}

bool write_summary(FILE *file, const Run *run) {
    char *text = NULL;
    size_t size = 0;
    LongText why;
    FILE *whole = open_memstream(&text, &size);
    if (!whole)
        return false;
    fprintf(whole, "### normcheck: %s\n\n", CONCLUSIONS[run_conclusion(run, &why)]);
    put_code(whole, "result", run_summary(run).text);
    put_code(whole, "run", run_heading(run).text);
    for (int failing = 1; failing >= 0; failing--)
        for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++)
            if ((s->group_count > 0) == failing)
                put_subject(whole, s);
    bool made = !fclose(whole);
    size_t kept = size;
    while (made && kept && (kept > MOST_BYTES || text[kept - 1] != '\n'))
        kept--;
    if (made)
        fprintf(file, "%.*s\n%s", (int)kept, text,
                kept < size ? "The job's log has the rest.\n\n" : "");
    free(text);
    return made;
}
