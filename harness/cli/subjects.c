#include "cli/commands.h"

bool load_subjects(const Options *o, int count, bool all_builtins, Roster *roster, Error *error) {
    *roster = (Roster){.limits = &o->limits,
                       .workshop = {.extra = o->extra,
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
        if (!roster_add(roster, o->operands[i], error))
            return false;
    return (count || roster_add_builtins(roster, all_builtins, error)) &&
           roster_pick(roster, o->picked, o->picked_count, error);
}
