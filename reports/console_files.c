#include "reports/console_files.h"

#include <string.h>

#include "reports/escape.h"
#include "results/task_verdict.h"

static void put_remarks(FILE *file, const SubjectRun *subject) {
    LongText remarks = {""};
    if (*subject->subject.inferred.fallback)
        list_append(&remarks, "fell back to PyTorch");
    uint8_t is_listed[CAUSE_COUNT] = {0};
    for (const FailureGroup *g = subject->groups; g < subject->groups + subject->group_count; g++)
        if (!is_listed[g->cause]++)
            list_append(&remarks, CAUSES[g->cause].name);
    put_clean(file, subject->skipped ? short_text("%s", subject->skipped).text : remarks.text, "");
    fputc('\n', file);
}

static const char *verdict_word(const SubjectRun *subject) {
    Tally tally = subject_tally(subject);
    if (tally.of[FAILED])
        return "FAIL";
    bool is_whole = !subject->cut_short && !*subject->subject.inferred.fallback;
    return tally.of[PASSED] && is_whole ? "PASS" : "INCOMPLETE";
}

void console_files(FILE *file, const Run *run) {
    static const char ROW[] = "%-*s  %-10s  %-11s  %-12s  ";
    Pool pool = {0};
    int width = (int)strlen("file");
    if (!run->is_of_files)
        return;
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++)
        width = MAX(width, (int)strlen(cleaned(&pool, s->subject.name)));
    fputc('\n', file);
    fprintf(file, ROW, width, "file", "verdict", "own shape", "other shapes");
    fputs("why\n", file);
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++) {
        TaskVerdict task;
        bool has_task = task_verdict(s, &task);
        fprintf(file, ROW, width, cleaned(&pool, s->subject.name), verdict_word(s),
                has_task ? task_word(&task, OWN_SHAPE) : "-",
                has_task ? task_word(&task, OTHER_SHAPES) : "-");
        put_remarks(file, s);
    }
    pool_free(&pool);
}
