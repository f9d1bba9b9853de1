#include "cli/choose_subjects.h"

bool choose_subjects(const Options *o, int count, bool all_builtins, SubjectList *subjects,
                     Error *error) {
    *subjects = (SubjectList){.limits = &o->limits,
                              .build_dir = {.extra = o->extra,
                                            .extra_count = o->extra_count,
                                            .interrupted = o->limits.interrupted}};
    bool compiles = false;
    for (int i = 0; i < count; i++)
        compiles |= is_source_file(o->operands[i]);
    if (o->extra_count && !compiles)
        return FAIL(error,
                    "'%s' follows --, so it is for a compiler, but no subject is a source "
                    "file; put subjects before --",
                    o->extra[0]);
    for (int i = 0; i < count; i++)
        if (!subjects_add(subjects, o->operands[i], error))
            return false;
    return (count || subjects_add_builtins(subjects, all_builtins, error)) &&
           subjects_pick(subjects, o->picked, o->picked_count, error);
}
