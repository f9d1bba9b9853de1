#include "cli/choose_subjects.h"

#include "supervisor/folder_subjects.h"

/* A built-in's name wins over a folder's. */
static bool names_folder(const char *operand) {
    return is_folder(operand) && !is_builtin_name(operand);
}

static bool add_operand(SubjectList *subjects, const char *operand, Error *error) {
    if (!subjects->is_of_files)
        return subjects_add(subjects, operand, error);
    const char **paths = &operand;
    int count = 1;
    if (names_folder(operand) && !folder_subjects(operand, &subjects->pool, &paths, &count, error))
        return false;
    for (int i = 0; i < count; i++)
        if (!subjects_add_or_skip(subjects, paths[i], error))
            return false;
    return true;
}

/* Two modules of one name, from different files, would be one subject in reports and baselines. */
static void tell_apart(SubjectList *subjects) {
    for (int64_t i = subjects->count - 1; i > 0; i--) {
        SubjectEntry *entry = &subjects->entries[i];
        for (int64_t j = 0; j < i && is_inferred(&entry->target.subject.inferred); j++)
            if (strcmp(subjects->entries[j].target.subject.name, entry->target.subject.name) == 0)
                SET_TEXT(entry->target.subject.name, "%s", entry->argument);
    }
}

static bool apply_flags(const Options *o, SubjectList *subjects, Error *error) {
    bool may_be_inferred = false;
    for (SubjectEntry *e = subjects->entries; e < subjects->entries + subjects->count; e++) {
        Subject *s = &e->target.subject;
        may_be_inferred |= e->missing || is_inferred(&s->inferred);
        uint64_t declared = s->conventions;
        s->conventions = changed_conventions(declared, o->settings.conventions);
        if (!e->missing && s->conventions != declared && !subject_validate(s, error))
            return false;
    }
    return may_be_inferred || !o->inference_flag ||
           FAIL(error, "--%s is for a subject with no adapter, such as file.py:Name; leave it out",
                o->inference_flag);
}

bool choose_subjects(const Options *o, int count, bool all_builtins, SubjectList *subjects,
                     Error *error) {
    *subjects = (SubjectList){.limits = &o->limits,
                              .emulates = o->emulates,
                              .build_dir = {.extra = o->extra,
                                            .extra_count = o->extra_count,
                                            .interrupted = o->limits.interrupted}};
    bool compiles = false;
    for (int i = 0; i < count; i++) {
        const char *operand = o->operands[i];
        compiles |= is_source_file(operand) || names_folder(operand);
        subjects->is_of_files |=
            names_folder(operand) || (count > 1 && is_generated_kernel(operand));
    }
    if (o->extra_count && !compiles)
        return FAIL(error,
                    "'%s' follows --, so it is for a compiler, but no subject is a source "
                    "file; put subjects before --",
                    o->extra[0]);
    for (int i = 0; i < count; i++)
        if (!add_operand(subjects, o->operands[i], error))
            return false;
    tell_apart(subjects);
    return (count || subjects_add_builtins(subjects, all_builtins, error)) &&
           subjects_pick(subjects, o->picked, o->picked_count, error) &&
           apply_flags(o, subjects, error);
}
