#include "reports/subject_notes.h"

#include "results/task_verdict.h"

static LongText task_text(const TaskVerdict *task) {
    LongText text = long_text("%s at the task's own shape", task_word(task, OWN_SHAPE));
    if (task->of[OWN_SHAPE].of[FAILED])
        APPEND(text.text, " (%s)", CAUSES[task->cause[OWN_SHAPE]].name);
    APPEND(text.text, "; %s at other shapes", task_word(task, OTHER_SHAPES));
    if (task->of[OTHER_SHAPES].of[FAILED])
        APPEND(text.text, " (%s of %s cases)", count_text(task->of[OTHER_SHAPES].of[FAILED]).text,
               count_text(tally_total(&task->of[OTHER_SHAPES])).text);
    return text;
}

int reading_notes(const SubjectRun *subject, Note *notes) {
    const Inferred *inferred = &subject->subject.inferred;
    TaskVerdict task;
    int count = 0;
    if (!is_inferred(inferred))
        return 0;
    notes[count++] = (Note){"judged as", long_text("%s", inferred->reading)};
    notes[count++] = (Note){"pin", long_text("%s", inferred->declaration)};
    if (*inferred->fallback)
        notes[count++] = (Note){"fallback", long_text("%s", inferred->fallback)};
    if (task_verdict(subject, &task))
        notes[count++] = (Note){"task", task_text(&task)};
    return count;
}

static void append_words(LongText *text, uint64_t conventions, const char *quote,
                         const char *between) {
    for (uint64_t rest = conventions; rest; rest &= rest - 1)
        APPEND(text->text, "%s%s%s%s", rest == conventions ? "" : between, quote,
               convention_word(rest).text, quote);
}

static void append_names(LongText *text, uint64_t conventions) {
    for (uint64_t rest = conventions; rest; rest &= rest - 1)
        APPEND(text->text, "%s%s", rest == conventions ? "" : " | ", flag_name(rest));
}

LongText remedy_flags(const Remedy *remedy) {
    LongText flags = {""};
    APPEND(flags.text, "%s", remedy->change.added ? "--conventions " : "");
    append_words(&flags, remedy->change.added, "", ",");
    if (remedy->change.removed)
        APPEND(flags.text, "%s--without ", *flags.text ? " " : "");
    append_words(&flags, remedy->change.removed, "", ",");
    if (remedy->eps != 0)
        APPEND(flags.text, "%s--eps %s", *flags.text ? " " : "", number_text(remedy->eps).text);
    return flags;
}

/* It takes the place of the subject's own fields, so it has the conventions that stay too. */
static LongText declaration_text(const SubjectRun *subject) {
    const Remedy *remedy = &subject->remedy;
    uint64_t all = changed_conventions(subject->subject.conventions, remedy->change);
    bool changes = all != subject->subject.conventions;
    LongText text = {""};
    if (changes && subject->is_python) {
        APPEND(text.text, "conventions=[");
        append_words(&text, all & ~subject->subject.implied_conventions, "\"", ", ");
        APPEND(text.text, "]%s", remedy->eps != 0 ? ", " : "");
    } else if (changes) {
        APPEND(text.text, "s->conventions = %s", all ? "" : "0");
        append_names(&text, all);
        APPEND(text.text, ";%s", remedy->eps != 0 ? " " : "");
    }
    if (remedy->eps != 0)
        APPEND(text.text, subject->is_python ? "eps=%s" : "s->eps = %s;",
               number_text(remedy->eps).text);
    return text;
}

int remedy_notes(const SubjectRun *subject, Note *notes) {
    const Remedy *remedy = &subject->remedy;
    int count = 0;
    if (!remedy->passed)
        return 0;
    notes[count++] =
        (Note){"passes", long_text("with %s, in all %s conclusive cases; if the kernel is not "
                                   "meant to do the following, mend it instead",
                                   remedy_flags(remedy).text, count_text(remedy->passed).text)};
    for (uint64_t rest = remedy->change.added; rest; rest &= rest - 1) {
        const ConventionMeaning *m = convention_meaning(rest);
        notes[count++] =
            (Note){"means", long_text("%s: it %s%s%s", convention_word(rest).text, m->meaning,
                                      m->cost ? "; " : "", m->cost ? m->cost : "")};
    }
    for (uint64_t rest = remedy->change.removed; rest; rest &= rest - 1)
        notes[count++] = (Note){"means", long_text("without %s: it is not true that it %s",
                                                   convention_word(rest).text,
                                                   convention_meaning(rest)->meaning)};
    if (remedy->eps != 0)
        notes[count++] = (Note){"means", long_text("eps: it has %s built in, and ignores any other",
                                                   number_text(remedy->eps).text)};
    notes[count++] = (Note){"declare", declaration_text(subject)};
    return count;
}

int subject_notes(const SubjectRun *subject, Note *notes) {
    int count = reading_notes(subject, notes);
    return count + remedy_notes(subject, notes + count);
}
