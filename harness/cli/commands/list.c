#include <inttypes.h>

#include "cli/choose_subjects.h"
#include "cli/commands/commands.h"
#include "model/patterns.h"
#include "reports/escape.h"

static void print_set(const char *const *names, int count, uint64_t set, const char *separator) {
    for (int i = 0, printed = 0; i < count; i++)
        if (has_bit(set, i))
            printf("%s%s", printed++ ? separator : "", names[i]);
}

static void print_ops_and_dtypes(uint32_t ops, const char *between, uint32_t dtypes,
                                 const char *separator) {
    const char *names[OP_COUNT + X_DTYPE_COUNT];
    for (Op op = 0; op < OP_COUNT; op++)
        names[op] = OPS[op].name;
    for (Dtype dtype = 0; dtype < X_DTYPE_COUNT; dtype++)
        names[OP_COUNT + dtype] = DTYPES[dtype].name;
    print_set(names, OP_COUNT, ops, separator);
    fputs(between, stdout);
    print_set(names + OP_COUNT, X_DTYPE_COUNT, dtypes, separator);
}

static void print_flags(const char *field, uint64_t bits) {
    if (!bits)
        return;
    printf("    %-12s", field);
    for (; bits; bits &= bits - 1)
        printf(" %s", flag_name(bits));
    putchar('\n');
}

static void print_declarations(const Subject *s) {
    printf("    %-12s ", "directions");
    print_set(DIRECTION_NAMES, DIRECTION_COUNT, s->has[FORWARD] | s->has[BACKWARD] << 1, " ");
    putchar('\n');
    print_flags("accepts", s->accepts);
    print_flags("always", s->always);
    print_flags("conventions", s->conventions);
    if (*choices_text(&s->choices).text)
        printf("    %-12s %s\n", "fusions", choices_text(&s->choices).text);
    if (subject_has_own_eps(s))
        printf("    %-12s %s\n", "eps", number_text(s->eps).text);
    if (s->cols_multiple)
        printf("    %-12s multiples of %" PRId64 "\n", "widths", s->cols_multiple);
    if (s->max_cols)
        printf("    %-12s up to %" PRId64 "\n", "widths", s->max_cols);
    for (SizeListId list = 0; list < SIZE_LIST_COUNT; list++)
        if (s->sizes[list].count)
            printf("    %-12s %s\n", SIZE_LIST_NAMES[list], size_list_text(&s->sizes[list]).text);
}

static void print_entry(const SubjectEntry *entry, bool whole, Pool *pool) {
    const Subject *s = &entry->target.subject;
    printf("  %-36s ", cleaned(pool, s->name));
    if (entry->missing) {
        printf("unavailable: %s\n", cleaned(pool, entry->missing));
        return;
    }
    printf("%s  ", s->device == NC_CUDA ? "cuda" : "host");
    print_ops_and_dtypes(s->ops, "  ", s->dtypes, ",");
    putchar('\n');
    if (is_inferred(&s->inferred)) {
        printf("    %-12s %s\n", "judged as", cleaned(pool, s->inferred.reading));
        printf("    %-12s %s\n", "pin", cleaned(pool, s->inferred.declaration));
    }
    if (whole)
        print_declarations(s);
}

static void print_vocabulary(void) {
    fputs("\nOps:    ", stdout);
    print_ops_and_dtypes(~0U, "\nDtypes: ", ~0U, ", ");
    fputs("\nFills:  ", stdout);
    print_set(FILL_NAMES, FILL_COUNT, ~0U, ", ");
    fputs("\nValues: ", stdout);
    print_set(PATTERN_NAMES, PATTERN_COUNT, ~1U, ", ");
    fputs("\nChecks: ", stdout);
    print_set(CHECK_NAMES, CHECK_COUNT, ~0U, ", ");
    fputs("\nSuites: ", stdout);
    print_set(SUITE_NAMES, SUITE_COUNT, ~0U, ", ");
    putchar('\n');
}

static void print_cases(const Options *o, const SubjectEntry *entry, Pool *pool) {
    Plan plan = {0};
    Error why;
    bool planned = !entry->missing &&
                   plan_make(&entry->target.subject, o->suite.entries, o->seed,
                             o->edition ? o->edition : NEWEST_EDITION, &plan, &why) &&
                   plan.count;
    if (o->shard.count)
        plan_keep_shard(&plan, o->shard.index, o->shard.count);
    printf("# %s: ", cleaned(pool, entry->target.subject.name));
    if (planned)
        printf("%s cases, seed %" PRIu64 "\n", count_text(plan.count).text, o->seed);
    else
        puts(cleaned(pool, entry->missing ? entry->missing : why.text));
    for (int64_t i = 0; planned && i < plan.count; i++)
        puts(case_id(&plan.cases[i]).text);
    plan_free(&plan);
}

ExitCode command_list(const Options *o, Error *error) {
    SubjectList subjects;
    bool loaded = choose_subjects(o, o->operand_count, !o->list_cases, &subjects, error);
    if (loaded) {
        error->text[0] = '\0';
        fputs(o->list_cases ? "" : "Subjects:\n", stdout);
        for (int64_t i = 0; i < subjects.count; i++)
            if (o->list_cases)
                print_cases(o, &subjects.entries[i], &subjects.pool);
            else
                print_entry(&subjects.entries[i], o->operand_count > 0, &subjects.pool);
        if (!o->operand_count && !o->list_cases)
            print_vocabulary();
    }
    subjects_free(&subjects);
    return loaded ? EXIT_PASSED : EXIT_USAGE;
}
