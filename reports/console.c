/* The summary for people: the table, the failures, what was not checked, and the verdict. */
#include "reports/console.h"

#include "reports/clean.h"

void console_labelled(FILE *file, const char *label, const char *text) {
    fprintf(file, "  %-9s ", label);
    put_clean(file, text, "");
    fputc('\n', file);
}

void console_heading(FILE *file, const Run *run) {
    Fact facts[FACT_COUNT];
    run_facts(run, facts);
    fputs("normcheck", file);
    for (int i = 0; i < FACT_COUNT; i++) {
        fprintf(file, i == 0 ? " " : ", %s ", facts[i].name);
        put_clean(file, facts[i].value.text, "");
    }
    const Settings *settings = &run->settings;
    if (settings->rule.set)
        fprintf(file, ", atol %g and rtol %g in place of the budget", settings->rule.atol,
                settings->rule.rtol);
    if (settings->slack != 1)
        fprintf(file, ", slack %g", settings->slack);
    fputc('\n', file);
}

static void put_row(FILE *file, const Tally *tally, const Palette *color) {
    bool judged = tally->worst > 0 || tally->of[PASSED];
    Word worst = {"-"};
    if (judged)
        SET_TEXT(worst.text, tally->worst < 100 ? "%.2f" : "%.2g", tally->worst);
    fprintf(file, " %9s %s%9s%s %9s %8s\n", word_count(tally->of[PASSED]).text,
            tally->of[FAILED] ? color->bad : "", word_count(tally->of[FAILED]).text, color->plain,
            word_count(tally->of[SKIPPED] + tally->of[NOT_REACHED]).text, worst.text);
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
        Tally table[OP_COUNT][DTYPE_COUNT];
        subject_table(&run->subjects[s], table);
        const char *name = cleaned(&pool, run->subjects[s].subject.name);
        for (Op op = 0; op < OP_COUNT; op++)
            for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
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
    fprintf(file, "\n%sFAIL%s ", color->bad, color->plain);
    put_clean(file, subject->subject.name, "");
    fprintf(file, " %s", case_id(&subject->cases[group->shown]).text);
    if (group->count > 1)
        fprintf(file, "   (and %s case%s like it)", word_count(group->count - 1).text,
                group->count > 2 ? "s" : "");
    fputs("\n  ", file);
    put_clean(file, subject->records[group->shown].failures[group->direction]->message, "");
    fputc('\n', file);
    console_labelled(file, "replay", group->replay);
}

static void start_note(FILE *file, const SubjectRun *subject, bool *first, const Palette *color) {
    if (*first)
        fprintf(file, "\n%sNot checked%s\n", color->unsure, color->plain);
    *first = false;
    fputs("  ", file);
    put_clean(file, subject->subject.name, "");
    fputs(": ", file);
}

static void end_note(FILE *file, const char *text) {
    put_clean(file, text, "");
    fputc('\n', file);
}

static void put_unchecked(FILE *file, const SubjectRun *subject, bool *first,
                          const Palette *color) {
    if (subject->skipped) {
        start_note(file, subject, first, color);
        fputs("skipped: ", file);
        end_note(file, subject->skipped);
        return;
    }
    Tally tally = subject_tally(subject);
    if (tally.of[NOT_REACHED]) {
        start_note(file, subject, first, color);
        fprintf(file, "%s cases not run: ", word_count(tally.of[NOT_REACHED]).text);
        end_note(file, record_reason(subject, &(Record){0}));
    }
    Skip skips[MOST_SKIPS];
    for (int i = 0, count = subject_skips(subject, skips); i < count; i++) {
        start_note(file, subject, first, color);
        fprintf(file, "%s case%s, in one direction or both: ", word_count(skips[i].count).text,
                skips[i].count > 1 ? "s" : "");
        end_note(file, skips[i].reason ? skips[i].reason : "other reasons, which --tap lists");
    }
    Error unchecked = subject_unchecked(&subject->subject);
    if (*unchecked.text) {
        start_note(file, subject, first, color);
        fputs("not declared: ", file);
        end_note(file, unchecked.text);
    }
}

static void put_verdict(FILE *file, const Run *run, const Palette *color) {
    Error why;
    ExitCode code = run_conclusion(run, &why);
    Tally tally = run_tally(run);
    fprintf(file, "\n%s%s%s: %s passed",
            code == EXIT_PASSED   ? color->good
            : code == EXIT_FAILED ? color->bad
                                  : color->unsure,
            code == EXIT_PASSED   ? "PASS"
            : code == EXIT_FAILED ? "FAIL"
                                  : "INCOMPLETE",
            color->plain, word_count(tally.of[PASSED]).text);
    if (tally.partly)
        fprintf(file, " (%s in one direction only)", word_count(tally.partly).text);
    fprintf(file, ", %s failed, %s skipped", word_count(tally.of[FAILED]).text,
            word_count(tally.of[SKIPPED]).text);
    if (tally.of[NOT_REACHED])
        fprintf(file, ", %s not run", word_count(tally.of[NOT_REACHED]).text);
    fprintf(file, " in %.1f s%s", run->seconds, code == EXIT_INCOMPLETE ? "; " : "");
    end_note(file, code == EXIT_INCOMPLETE ? why.text : "");
}

bool write_console(FILE *file, const Run *run) {
    Palette color = palette_for(file);
    console_heading(file, run);
    put_table(file, run, &color);
    for (int s = 0; s < run->subject_count; s++)
        for (int g = 0; g < run->subjects[s].group_count; g++)
            console_group(file, &run->subjects[s], &run->subjects[s].groups[g], &color);
    bool first = true;
    for (int s = 0; s < run->subject_count; s++)
        put_unchecked(file, &run->subjects[s], &first, &color);
    put_verdict(file, run, &color);
    return true;
}
