#include "cli/options.h"

#include <getopt.h>
#include <stdlib.h>

#include "cli/flags.h"

enum { FIRST_FLAG = 256 };

static bool unknown_flag(const char *typed, Commands command, const char *command_name,
                         Error *error) {
    const char *names[MOST_FLAGS];
    Word name;
    SET_TEXT(name.text, "%.*s", (int)strcspn(typed, "="), typed);
    const char *bare = name.text + strspn(name.text, "-");
    int count = 0;
    for (const FlagInfo *flag = FLAGS; flag->name; flag++)
        if (flag->commands & command)
            names[count++] = flag->name;
    int nearest = nearest_name(bare, names, count);
    error_set(error, "unknown flag %s; ", name.text);
    if (nearest >= 0)
        APPEND(error->text, "did you mean --%s? ", names[nearest]);
    else if (typed[1] != '-' && command != FOR_INIT)
        APPEND(error->text, "a compiler's flags go after --, and ");
    APPEND(error->text, "`normcheck %s --help` lists the flags", command_name);
    return false;
}

static bool take_flag(Options *o, const FlagInfo *flag, const char *value, Error *error) {
    if (!flag->read(o, flag->name, value, error))
        return false;
    if (flag->carried) {
        Word word;
        SET_TEXT(word.text, "--%s%s%s", flag->name, value ? "=" : "", value ? value : "");
        o->carried[o->carried_count++] = pool_text(&o->pool, word.text);
    }
    return !o->pool.exhausted || FAIL(error, "out of memory");
}

static bool read_flags(Options *o, Commands command, int argc, char **argv, Error *error) {
    struct option table[MOST_FLAGS + 1] = {0};
    int count = 0;
    for (const FlagInfo *flag = FLAGS; flag->name; flag++)
        if (flag->commands & command)
            table[count++] = (struct option){flag->name, flag->value != NULL, NULL,
                                             FIRST_FLAG + (int)(flag - FLAGS)};
    optind = 0;
    opterr = 0;
    for (int at = 1, found = 0; (found = getopt_long(argc, argv, "-:h", table, NULL)) != -1;
         at = optind) {
        if (found == 1 || found == 'h') {
            o->help |= found == 'h';
            o->operands[o->operand_count] = optarg;
            o->operand_count += found == 1;
            continue;
        }
        int known = found >= FIRST_FLAG ? found : optopt;
        const FlagInfo *flag = known >= FIRST_FLAG ? &FLAGS[known - FIRST_FLAG] : NULL;
        /* An abbreviation is refused, or a script would break when a new flag shared it. */
        if (!flag || strcspn(argv[at] + 2, "=") != strlen(flag->name))
            return unknown_flag(argv[at], command, argv[0], error);
        if (found == ':' ||
            (found != '?' && optarg && strncmp(optarg, "--", 2) == 0 && !strchr(argv[at], '=')))
            return FAIL(error, "--%s needs a value; write --%s %s", flag->name, flag->name,
                        flag->value);
        if (found == '?')
            return FAIL(error, "--%s takes no value; write it alone", flag->name);
        if (!take_flag(o, flag, optarg, error))
            return false;
    }
    o->extra = argv + optind;
    o->extra_count = argc - optind;
    return true;
}

static bool check_together(const Options *o, Error *error) {
    const Request *r = &o->request;
    if (r->case_count && (r->ops || r->dtypes || r->fills || r->shape_count || r->has_axis ||
                          r->groups || r->eps_count || r->count || r->suite))
        return FAIL(error, "--case names a whole case; leave out the flags that choose cases");
    return request_validate(r, error);
}

bool options_read(Options *o, Commands command, int argc, char **argv, Error *error) {
    o->request = (Request){.seed = DEFAULT_SEED};
    o->settings = DEFAULT_SETTINGS;
    o->limits.max_crashes = DEFAULT_MAX_CRASHES;
    o->operands = pool_take(&o->pool, argc, sizeof *o->operands);
    o->picked = pool_take(&o->pool, argc, sizeof *o->picked);
    o->carried = pool_take(&o->pool, argc, sizeof *o->carried);
    o->request.shapes = pool_take(&o->pool, argc, sizeof(Shape));
    o->request.cases = pool_take(&o->pool, argc, sizeof(Case));
    if (o->pool.exhausted)
        return FAIL(error, "out of memory");
    return read_flags(o, command, argc, argv, error) && (o->help || check_together(o, error));
}

void options_print_help(FILE *file, Commands command) {
    const char *section = NULL;
    for (const FlagInfo *flag = FLAGS; flag->name; flag++) {
        section = flag->section ? flag->section : section;
        if (!(flag->commands & command))
            continue;
        if (section)
            fprintf(file, "\n%s:\n", section);
        section = NULL;
        Word usage;
        SET_TEXT(usage.text, "--%s %s", flag->name, flag->value ? flag->value : "");
        fprintf(file, "  %-20s %s\n", usage.text, flag->help);
    }
}
