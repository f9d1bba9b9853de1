#include "cli/replay_command.h"

#include <stdlib.h>

#include "reports/escape.h"

static void put_words(FILE *file, const char *const *words, int count) {
    for (int i = 0; i < count; i++) {
        fputc(' ', file);
        put_shell_word(file, words[i]);
    }
}

static const char *keep(FILE *file, char **text, Pool *pool) {
    const char *kept = fclose(file) ? NULL : pool_text(pool, *text);
    free(*text);
    return kept ? kept : "";
}

/* `before` and `flags` are normcheck's own words, and need no quoting. */
static const char *command(const Options *o, const SubjectEntry *entry, const Case *c,
                           const Sequence *sequence, const char *before, const char *flags,
                           Pool *pool) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return "";
    fprintf(file, "%s%s", before, *before ? " " : "");
    put_shell_word(file, o->program);
    put_words(file, (const char *[]){"explain", entry->argument, case_id(c).text}, 3);
    if (entry->shares_library) {
        fputs(" --subject=", file);
        put_shell_word(file, entry->target.subject.name);
    }
    for (int64_t i = 0; i < sequence->count; i++)
        fprintf(file, " --after=%s", case_id(&sequence->before[i]).text);
    if (sequence->between)
        fprintf(file, " --between=%s", case_id(sequence->between).text);
    put_words(file, o->carried, o->carried_count);
    if (is_inferred(&entry->target.subject.inferred))
        put_words(file, o->limits.python.hints, o->limits.python.hint_count);
    fputs(flags, file);
    if (o->extra_count && is_source_file(entry->argument)) {
        fputs(" --", file);
        put_words(file, (const char *const *)o->extra, o->extra_count);
    }
    return keep(file, &text, pool);
}

const char *compare_command(const Options *o, Pool *pool) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return "";
    put_shell_word(file, o->program);
    put_words(file, (const char *[]){"compare", o->operands[0]}, 2);
    put_words(file, o->carried, o->carried_count);
    return keep(file, &text, pool);
}

const char *replay_command(const Options *o, const SubjectEntry *entry, const FailureGroup *group,
                           Pool *pool) {
    Text flags = {""};
    if (group->repeat > o->settings.repeat)
        SET_TEXT(flags.text, " --repeat=%d", group->repeat);
    return command(o, entry, &group->smallest, &group->sequence, "", flags.text, pool);
}

const char *debug_command(const Options *o, const SubjectEntry *entry, const Case *c,
                          const char *tool, Pool *pool) {
    return command(o, entry, c, &o->sequence, tool,
                   is_python_subject(entry->argument) ? " --no-shrink" : " --in-process", pool);
}
