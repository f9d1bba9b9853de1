#include "model/options.h"

#include <string.h>

uint64_t option_flags(OptionSet options) {
    uint64_t flags = 0;
    FOR_EACH_OPTION (option, options)
        flags |= OPTIONS[option].flag.bit;
    return flags;
}

uint64_t implied_flags(uint64_t flags) {
    uint64_t implied = 0;
    FOR_EACH_OPTION (option, ALL_OPTIONS & ~FUSIONS) /* which imply nothing */
        if (flags & OPTIONS[option].flag.bit)
            implied |= OPTIONS[option].implies;
    return implied;
}

uint64_t flags_of_edition(int edition) {
    uint64_t flags = 0;
    FOR_EACH_OPTION (option, ALL_OPTIONS)
        if (OPTIONS[option].flag.edition <= edition)
            flags |= OPTIONS[option].flag.bit;
    return flags;
}

const char *flag_name(uint64_t flags) {
    uint64_t lowest = flags & -flags;
    FOR_EACH_OPTION (option, ALL_OPTIONS)
        if (OPTIONS[option].flag.bit & lowest)
            return OPTIONS[option].flag.name;
    for (int i = 0; i < CONVENTION_COUNT; i++)
        if (CONVENTIONS[i].bit & lowest)
            return CONVENTIONS[i].name;
    return NULL;
}

uint64_t flag_named(const char *name) {
    for (uint64_t flag = 1; flag; flag <<= 1)
        if (flag_name(flag) && strcmp(flag_name(flag), name) == 0)
            return flag;
    return 0;
}
