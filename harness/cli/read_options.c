

#include "cli/read_options.h"

#include <getopt.h>
#include <stdlib.h>

#include "plan/validate_request.h"

enum { FIRST_FLAG = 256 };

static bool unknown_flag(const char *typed, Commands command, const char *command_name,
                         Error *error) {
    const char *names[MOST_FLAGS];
    Text name = short_text("%.*s", (int)strcspn(typed, "="), typed);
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

static const char *flag_word(Options *o, const char *flag, const char *value) {
    char word[PATH_MAX + 32];
    SET_TEXT(word, "--%s%s%s", flag, value ? "=" : "", value ? value : "");
    return pool_text(&o->pool, word);
}

static void carry(Options *o, const char *flag, const char *value) {
    o->carried[o->carried_count++] = flag_word(o, flag, value);
}

static bool take_flag(Options *o, const FlagInfo *flag, const char *value, Error *error) {
    if (!flag->read(o, flag->name, value, error))
        return FAIL(error, "--%s: %s", flag->name, error->text);
    if (flag->carried || (o->command == FOR_COMPARE && !(flag->commands & FOR_MERGE)))
        carry(o, flag->name, value);
    Python *python = &o->limits.python;
    if (flag->is_hint)
        python->hints[python->hint_count++] = flag_word(o, flag->name, value);
    return !o->pool.exhausted || FAIL(error, "out of memory");
}

static int argument_kind(const FlagInfo *flag) {
    if (!flag->value)
        return no_argument;
    return *flag->value == '[' ? optional_argument : required_argument;
}

/* Takes what getopt found at argv[at]. */
static bool take_word(Options *o, int found, int at, int argc, char **argv, Error *error) {
    if (found == 1 || found == 'h') {
        o->help |= found == 'h';
        o->operands[o->operand_count] = optarg;
        o->operand_count += found == 1;
        return true;
    }
    int known = found >= FIRST_FLAG ? found : optopt;
    const FlagInfo *flag = known >= FIRST_FLAG ? &FLAGS[known - FIRST_FLAG] : NULL;
    /* An abbreviation is refused, or a script would break when a new flag shared it. */
    if (!flag || strcspn(argv[at] + 2, "=") != strlen(flag->name))
        return unknown_flag(argv[at], o->command, argv[0], error);
    if (found == ':' ||
        (found != '?' && optarg && strncmp(optarg, "--", 2) == 0 && !strchr(argv[at], '=')))
        return FAIL(error, "--%s needs a value; write --%s %s", flag->name, flag->name,
                    flag->value);
    if (found == '?')
        return FAIL(error, "--%s takes no value; write it alone", flag->name);
    int64_t number = 0;
    if (!optarg && flag->value && optind < argc && parse_integer(argv[optind], &number))
        optarg = argv[optind++]; /* a number that may be left out */
    return take_flag(o, flag, optarg, error);
}

/* It reads on past a mistake, to learn which reports of an earlier run must not be left. */
static bool read_flags(Options *o, Commands command, int argc, char **argv, Error *error) {
    struct option table[MOST_FLAGS + 1] = {0};
    int count = 0;
    for (const FlagInfo *flag = FLAGS; flag->name; flag++)
        if (flag->commands & command)
            table[count++] = (struct option){flag->name, argument_kind(flag), NULL,
                                             FIRST_FLAG + (int)(flag - FLAGS)};
    optind = 0;
    opterr = 0;
    bool read = true;
    Error later;
    for (int at = 1, found = 0; (found = getopt_long(argc, argv, "-:h", table, NULL)) != -1;
         at = optind)
        read = take_word(o, found, at, argc, argv, read ? error : &later) && read;
    o->extra = argv + optind;
    o->extra_count = argc - optind;
    return read;
}

static bool check_together(const Options *o, Error *error) {
    const Request *r = &o->request;
    if (r->case_count && (r->ops || r->dtypes || r->fills || r->sweep_count || r->has_axis ||
                          r->groups || r->eps_count || r->count))
        return FAIL(error, "--case names a whole case; leave out the flags that choose cases");
    if (o->random_seed && o->shard.count > 1)
        return FAIL(
            error,
            "with --seed random each shard would draw other cases; give all the same number");
    if (o->update_baseline && !o->baseline)
        return FAIL(error, "--update-baseline needs a file; add --baseline FILE");
    if (o->update_baseline && o->shard.count > 1)
        return FAIL(
            error,
            "shards would write over each other's baseline; give --update-baseline to `merge`");
    return request_validate(r, error);
}

static bool load_suite(Options *o, Error *error) {
    if (!suite_load(o->suite_name ? o->suite_name : SUITE_NAMES[0], &o->suite, &o->pool, error))
        return false;
    o->settings.overrides = o->suite.overrides;
    o->settings.override_count = (int)o->suite.override_count;
    if (o->suite.override_count)
        carry(o, "suite", o->suite_name);
    return suite_apply(&o->suite, &o->request, error);
}

static void number_reports(Options *o) {
    static const char MARK[] = "{shard}";
    for (int i = 0; i < FORMAT_COUNT; i++)
        for (const char *mark = NULL;
             o->reports[i] && (mark = strstr(o->reports[i], MARK)) != NULL;) {
            char path[PATH_MAX];
            SET_TEXT(path, "%.*s%d%s", (int)(mark - o->reports[i]), o->reports[i],
                     MAX(o->shard.index, 1), mark + strlen(MARK));
            o->reports[i] = pool_text(&o->pool, path);
        }
}

bool options_read(Options *o, Commands command, int argc, char **argv, Error *error) {
    o->command = command;
    o->seed = DEFAULT_SEED;
    o->momentum = DEFAULT_MOMENTUM;
    o->limits.max_crashes = DEFAULT_MAX_CRASHES;
    o->operands = pool_take(&o->pool, argc, sizeof *o->operands);
    o->picked = pool_take(&o->pool, argc, sizeof *o->picked);
    o->carried = pool_take(&o->pool, argc, sizeof *o->carried);
    o->limits.python.hints = pool_take(&o->pool, argc, sizeof(char *));
    o->sequence.before = o->earlier =
        pool_take(&o->pool, command == FOR_EXPLAIN ? argc : 1, sizeof *o->earlier);
    if (o->pool.exhausted)
        return FAIL(error, "out of memory");
    bool read = read_flags(o, command, argc, argv, error);
    number_reports(o);
    o->settings.second_order = o->order == 2;
    if (!read)
        return false;
    return o->help || (check_together(o, error) && load_suite(o, error));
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
        Text usage = short_text("--%s %s", flag->name, flag->value ? flag->value : "");
        fprintf(file, "  %-20s %s\n", usage.text, flag->help);
    }
}
