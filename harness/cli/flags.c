#include "cli/flags.h"

#include <inttypes.h>
#include <sys/random.h>

#include "run/process.h"

static bool is(const char *flag, const char *name) {
    return strcmp(flag, name) == 0;
}

static bool whole_number(const char *flag, const char *value, int64_t least, int64_t most,
                         int64_t *number, Error *error) {
    return (parse_integer(value, number) && *number >= least && *number <= most) ||
           FAIL(error, "--%s '%s' is not allowed; give a whole number from %s to %s", flag, value,
                word_count(least).text, word_count(most).text);
}

static bool amount(const char *flag, const char *value, bool may_be_zero, double *number,
                   Error *error) {
    return (parse_finite(value, number) && (*number > 0 || (may_be_zero && *number == 0))) ||
           FAIL(error, "--%s '%s' is not allowed; give a number %s", flag, value,
                may_be_zero ? "that is 0 or more" : "above 0");
}

static bool read_item(Request *r, const char *flag, const char *item, Error *error) {
    Op op = 0;
    Dtype dtype = 0;
    Fill fill = 0;
    if (is(flag, "op") && op_parse(item, &op, error))
        return (r->ops |= 1U << op);
    if (is(flag, "dtype") && dtype_parse(item, &dtype, error))
        return (r->dtypes |= 1U << dtype);
    if (is(flag, "fill") && fill_parse(item, &fill, error))
        return (r->fills |= 1U << fill);
    if (!is(flag, "eps"))
        return FAIL(error, "--%s: %s", flag, error->text);
    if (r->eps_count == MOST_EPS)
        return FAIL(error, "--eps takes at most %d values; drop some", MOST_EPS);
    return amount(flag, item, false, &r->eps[r->eps_count++], error);
}

static bool read_list(Options *o, const char *flag, const char *value, Error *error) {
    for (char *rest = pool_text(&o->pool, value); rest;) {
        const char *item = strsep(&rest, ",");
        if (!read_item(&o->request, flag, item + strspn(item, " "), error))
            return false;
    }
    return true;
}

static bool read_shape(Options *o, const char *flag, const char *value, Error *error) {
    return parse_shape(value, &o->request.shapes[o->request.shape_count++], error) ||
           FAIL(error, "--%s: %s", flag, error->text);
}

static bool read_case(Options *o, const char *flag, const char *value, Error *error) {
    (void)flag;
    return case_parse(value, &o->request.cases[o->request.case_count++], error);
}

static bool read_suite(Options *o, const char *flag, const char *value, Error *error) {
    int suite = 0;
    bool known = parse_name(value, flag, SUITE_NAMES, SUITE_COUNT, &suite, error);
    o->request.suite = (Suite)suite;
    return known;
}

static bool read_seed(Options *o, const char *flag, const char *value, Error *error) {
    uint32_t drawn = 0;
    if (is(value, "random") && getrandom(&drawn, sizeof drawn, 0) == sizeof drawn) {
        o->request.seed = drawn % 1000000000;
        return true;
    }
    return parse_unsigned(value, &o->request.seed) ||
           FAIL(error, "--%s '%s' is not allowed; give a whole number from 0 up, or 'random'", flag,
                value);
}

static bool read_size(Options *o, const char *flag, const char *value, Error *error) {
    return is(flag, "groups") ? whole_number(flag, value, 1, 1 << 24, &o->request.groups, error)
                              : whole_number(flag, value, 1, MOST_CASES, &o->request.count, error);
}

static bool read_count(Options *o, const char *flag, const char *value, Error *error) {
    const struct {
        const char *flag;
        int *to, least, most;
    } counts[] = {{"axis", &o->request.axis, -NC_MAX_RANK, NC_MAX_RANK - 1},
                  {"jobs", &o->limits.jobs, 1, MOST_PROCESSES},
                  {"repeat", &o->settings.repeat, 1, 1000000},
                  {"max-crashes", &o->limits.max_crashes, 1, MOST_CASES}};
    int64_t number = 0;
    o->request.has_axis |= is(flag, "axis");
    for (int i = 0; i < COUNT_OF(counts); i++) {
        if (!is(flag, counts[i].flag))
            continue;
        if (!whole_number(flag, value, counts[i].least, counts[i].most, &number, error))
            return false;
        *counts[i].to = (int)number;
    }
    return true;
}

static bool read_amount(Options *o, const char *flag, const char *value, Error *error) {
    double *to = is(flag, "slack")     ? &o->settings.slack
                 : is(flag, "fd-step") ? &o->settings.fd_step
                                       : &o->limits.timeout;
    return amount(flag, value, false, to, error);
}

static bool read_rule(Options *o, const char *flag, const char *value, Error *error) {
    Rule *rule = strstr(flag, "fd-") ? &o->settings.fd_rule : &o->settings.rule;
    rule->set = true;
    return amount(flag, value, true, strstr(flag, "atol") ? &rule->atol : &rule->rtol, error);
}

static bool read_fd(Options *o, const char *flag, const char *value, Error *error) {
    o->settings.fd_full = is(value, "full");
    return is(value, "full") || is(value, "sample") ||
           FAIL(error, "--%s '%s' is not allowed; use sample or full", flag, value);
}

static bool read_switch(Options *o, const char *flag, const char *value, Error *error) {
    (void)value, (void)error;
    o->help |= is(flag, "help");
    o->no_shrink |= is(flag, "no-shrink");
    o->limits.fail_fast |= is(flag, "fail-fast");
    o->limits.in_process |= is(flag, "in-process");
    return true;
}

static bool read_subject(Options *o, const char *flag, const char *value, Error *error) {
    (void)flag, (void)error;
    o->picked[o->picked_count++] = value;
    return true;
}

static bool read_dump(Options *o, const char *flag, const char *value, Error *error) {
    o->dump = value;
    return *value || FAIL(error, "--%s needs the name of a folder", flag);
}

static bool read_report(Options *o, const char *flag, const char *value, Error *error) {
    for (int i = 0; i < FORMAT_COUNT; i++) {
        if (!is(flag, FORMATS[i].flag))
            continue;
        if (o->reports[i])
            return FAIL(error, "--%s is given twice; keep one", flag);
        o->reports[i] = value;
    }
    return *value || FAIL(error, "--%s needs a file name, or - for standard output", flag);
}

enum { CHECKING = FOR_RUN | FOR_EXPLAIN };

/* clang-format off */
const FlagInfo FLAGS[] = {
    {"subject", "NAME", read_subject, CHECKING | FOR_LIST,
     "only this subject of a library; may be repeated", .section = "Choosing what to check"},
    {"suite", "NAME", read_suite, FOR_RUN, .help = "quick (the default), full or huge"},
    {"op", "LIST", read_list, FOR_RUN,
     .help = "layer_norm, rms_norm, group_norm, instance_norm, batch_norm"},
    {"dtype", "LIST", read_list, FOR_RUN, .help = "f64, f32, f16, bf16"},
    {"shape", "SHAPE", read_shape, FOR_RUN,
     .help = "such as 4,2,2,4, in place of drawn shapes; may be repeated"},
    {"axis", "N", read_count, FOR_RUN,
     .help = "layer and RMS norm: the first normalized axis; -1 is the last"},
    {"groups", "N", read_size, FOR_RUN, .help = "group norm: the number of groups"},
    {"eps", "LIST", read_list, FOR_RUN, .help = "such as 1e-6"},
    {"fill", "LIST", read_list, FOR_RUN, .help = "kinds of data; `normcheck list` names them"},
    {"cases", "N", read_size, FOR_RUN, .help = "how many cases each subject gets"},
    {"seed", "N|random", read_seed, FOR_RUN, .help = "for shapes and data; the default is 1"},
    {"case", "ID", read_case, FOR_RUN, .help = "exactly this case; may be repeated"},

    {"slack", "F", read_amount, CHECKING, "scale every budget by F", true, "Tolerances"},
    {"atol", "F", read_rule, CHECKING,
     "replace the budget with atol + rtol * |want|", .carried = true},
    {"rtol", "F", read_rule, CHECKING, "the one that is left out is 0", .carried = true},
    {"fd", "sample|full", read_fd, CHECKING,
     "full takes a finite difference for every element of dx", .carried = true},
    {"fd-step", "F", read_amount, CHECKING,
     "the step in x, in place of the best one for each group", .carried = true},
    {"fd-atol", "F", read_rule, CHECKING, "as --atol, for finite differences", .carried = true},
    {"fd-rtol", "F", read_rule, CHECKING, "as --rtol, for finite differences", .carried = true},

    {"jobs", "N", read_count, CHECKING,
     "worker processes; the default follows the cores", .section = "Running"},
    {"timeout", "SECONDS", read_amount, CHECKING,
     "for one call; the default is 20, and more for large cases", .carried = true},
    {"repeat", "N", read_count, CHECKING,
     "calls of each direction; 2 on the host and 3 on a GPU by default", .carried = true},
    {"fail-fast", NULL, read_switch, FOR_RUN, .help = "stop at the first failure"},
    {"max-crashes", "N", read_count, FOR_RUN,
     .help = "give a subject up after N crashes or time-outs; the default is 10"},
    {"no-shrink", NULL, read_switch, CHECKING,
     .help = "run no extra cases to shrink or explain a failure"},
    {"in-process", NULL, read_switch, CHECKING,
     .help = "use no workers, for gdb and compute-sanitizer"},

    {"tap", "FILE", read_report, CHECKING,
     "TAP version 13", .section = "Reports (- is standard output)"},
    {"junit", "FILE", read_report, CHECKING, .help = "JUnit XML"},
    {"json", "FILE", read_report, CHECKING, .help = "everything that the others show"},
    {"html", "FILE", read_report, CHECKING, .help = "one page, with grids and heat maps"},
    {"dump", "DIR", read_dump, FOR_EXPLAIN,
     .help = "the case's inputs, outputs, references and budgets, as .npy files"},

    {"help", NULL, read_switch, ~0U, "show this", .section = "Help"},
    {0},
};
/* clang-format on */
