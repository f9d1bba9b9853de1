#include "cli/flags.h"

#include <inttypes.h>
#include <sys/random.h>

#include "cli/shard_and_device.h"

static bool is(const char *flag, const char *name) {
    return strcmp(flag, name) == 0;
}

static bool read_request(Options *o, const char *flag, const char *value, Error *error) {
    o->list_cases |= is(flag, "cases");
    return !value || request_read(&o->request, flag, value, &o->pool, error);
}

static bool read_tolerance(Options *o, const char *flag, const char *value, Error *error) {
    return tolerance_read(&o->settings.flags, flag, value, error);
}

static bool read_seed(Options *o, const char *flag, const char *value, Error *error) {
    uint32_t drawn = 0;
    (void)flag;
    o->random_seed = is(value, "random") && getrandom(&drawn, sizeof drawn, 0) == sizeof drawn;
    o->seed = drawn % 1000000000;
    return o->random_seed || parse_unsigned(value, &o->seed) ||
           FAIL(error, "'%s' is not allowed; give a whole number from 0 up, or 'random'", value);
}

static bool read_count(Options *o, const char *flag, const char *value, Error *error) {
    const struct {
        const char *flag;
        int *to, least, most;
    } counts[] = {{"jobs", &o->limits.jobs, 1, MOST_PROCESSES},
                  {"edition", &o->edition, FIRST_EDITION, NEWEST_EDITION},
                  {"order", &o->order, 1, 2},
                  {"repeat", &o->settings.repeat, 1, 1000000},
                  {"min-checked", &o->gate.min_checked, 0, INT32_MAX},
                  {"max-crashes", &o->limits.max_crashes, 1, MOST_CASES}};
    int which = 0;
    int64_t number = 0;
    while (which < COUNT_OF(counts) - 1 && !is(flag, counts[which].flag))
        which++;
    bool read = parse_whole(value, counts[which].least, counts[which].most, &number, error);
    *counts[which].to = (int)number;
    return read;
}

static bool read_time(Options *o, const char *flag, const char *value, Error *error) {
    return parse_duration(value, is(flag, "time") ? &o->time : &o->limits.timeout, error);
}

static bool read_fd(Options *o, const char *flag, const char *value, Error *error) {
    (void)flag;
    o->settings.fd_full = is(value, "full");
    return is(value, "full") || is(value, "sample") ||
           FAIL(error, "'%s' is not allowed; use sample or full", value);
}

static bool read_place(Options *o, const char *flag, const char *value, Error *error) {
    return is(flag, "shard") ? shard_parse(value, &o->shard, error) : device_choose(value, error);
}

static bool read_require(Options *o, const char *flag, const char *value, Error *error) {
    int index = 0;
    (void)flag;
    return parse_name(value, "requirement", REQUIREMENT_NAMES, REQUIREMENT_COUNT, &index, error) &&
           (o->gate.required |= 1U << index);
}

static bool read_conventions(Options *o, const char *flag, const char *value, Error *error) {
    const char *names[CONVENTION_COUNT];
    ConventionChange *change = &o->settings.conventions;
    for (int i = 0; i < CONVENTION_COUNT; i++)
        names[i] = CONVENTIONS[i].name + strlen("NC_");
    for (char *rest = pool_text(&o->pool, value); rest;) {
        const char *item = strsep(&rest, ",");
        int index = 0;
        if (!parse_name(item + (strncasecmp(item, "NC_", 3) ? 0 : 3), "convention", names,
                        CONVENTION_COUNT, &index, error))
            return false;
        *(is(flag, "without") ? &change->removed : &change->added) |= CONVENTIONS[index].bit;
    }
    return true;
}

static bool read_fusion(Options *o, const char *flag, const char *value, Error *error) {
    (void)flag;
    if (o->fusion)
        return FAIL(error, "it is given twice; join the two with a slash");
    o->fusion = value;
    return fusions_are_known(value, error);
}

/* Python reads the value. */
static bool read_hint(Options *o, const char *flag, const char *value, Error *error) {
    (void)value, (void)error;
    o->inference_flag = flag;
    return true;
}

static bool read_momentum(Options *o, const char *flag, const char *value, Error *error) {
    (void)flag;
    return parse_amount(value, true, &o->momentum, error);
}

static bool read_switch(Options *o, const char *flag, const char *value, Error *error) {
    (void)value, (void)error;
    o->help |= is(flag, "help");
    o->gate.allows_declines |= is(flag, "allow-declines");
    o->ignores_unknown |= is(flag, "ignore-unknown");
    o->brief |= is(flag, "brief");
    o->fused |= is(flag, "fused");
    o->emulates |= is(flag, "emulate");
    o->no_shrink |= is(flag, "no-shrink");
    o->settings.no_gpu_filter |= is(flag, "no-gpu-filter");
    o->update_baseline |= is(flag, "update-baseline");
    o->limits.fail_fast |= is(flag, "fail-fast");
    o->limits.in_process |= is(flag, "in-process");
    return true;
}

static bool read_subject(Options *o, const char *flag, const char *value, Error *error) {
    (void)flag, (void)error;
    o->picked[o->picked_count++] = value;
    return true;
}

static bool read_sequence(Options *o, const char *flag, const char *value, Error *error) {
    if (is(flag, "after"))
        return case_parse(value, &o->earlier[o->sequence.count++], error);
    if (o->sequence.between)
        return FAIL(error, "it is given twice; keep one");
    o->sequence.between = &o->between;
    return case_parse(value, &o->between, error);
}

static const char **path_field(Options *o, const char *flag) {
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (is(flag, FORMATS[i].flag))
            return &o->reports[i];
    if (is(flag, "dump"))
        return &o->dump;
    if (is(flag, "suite"))
        return &o->suite_name;
    return is(flag, "python") ? &o->limits.python.program : &o->baseline;
}

static bool read_path(Options *o, const char *flag, const char *value, Error *error) {
    const char **to = path_field(o, flag);
    if (*to)
        return FAIL(error, "it is given twice; keep one");
    *to = value;
    return *value || FAIL(error, "the name is empty; give one");
}

enum {
    PLANNING = FOR_RUN | FOR_LIST | FOR_BENCH,
    LOADING = PLANNING | FOR_EXPLAIN,
    CALLING = FOR_RUN | FOR_EXPLAIN | FOR_BENCH,
    JUDGING = CALLING | FOR_COMPARE,
    GATING = FOR_RUN | FOR_MERGE | FOR_COMPARE,
    REPORTING = JUDGING | FOR_MERGE
};

/* clang-format off */
const FlagInfo FLAGS[] = {
    {"subject", "NAME", read_subject, LOADING,
     "only this subject of a library; may be repeated", .section = "Choosing what to check"},
    {"suite", "NAME|FILE", read_path, LOADING,
     .help = "quick (the default), full, huge, models, regressions, or a case file"},
    {"op", "LIST", read_request, LOADING | FOR_COMPARE, .is_hint = true,
     .help = "such as layer_norm,rms_norm; `normcheck list` names them"},
    {"dtype", "LIST", read_request, LOADING | FOR_COMPARE, .is_hint = true,
     .help = "f64, f32, f16, bf16"},
    {"shape", "SHAPE", read_request, PLANNING,
     .help = "such as 4,2,2,4 or B=1..8,S=1/128,H=64..4096:64; may be repeated"},
    {"axis", "N", read_request, LOADING | FOR_COMPARE, .is_hint = true,
     .help = "ops on rows: the first normalized axis; -1 is the last"},
    {"groups", "N", read_request, LOADING | FOR_COMPARE, .is_hint = true,
     .help = "group norm: the number of groups"},
    {"eps", "LIST", read_request, LOADING | FOR_COMPARE, .is_hint = true,
     .help = "such as 1e-6"},
    {"momentum", "F", read_momentum, FOR_COMPARE,
     .help = "the weight of the new value in the running statistics; the default is 0.1"},
    {"conventions", "LIST", read_conventions, LOADING | FOR_COMPARE,
     "declare these too; as in normcheck.h, such as narrow_intermediates", .carried = true},
    {"without", "LIST", read_conventions, LOADING,
     "take these conventions out of the subject's declaration", .carried = true},
    {"fusion", "PARTS", read_fusion, FOR_COMPARE,
     .help = "as in a case id, such as modulate/silu or quant-rows/dtypes=y:e5m2"},
    {"ignore-unknown", NULL, read_switch, FOR_COMPARE,
     "tensors with names that normcheck does not know are no part of the call", .carried = true},
    {"brief", NULL, read_switch, FOR_COMPARE,
     .help = "look at single elements only where the call fails, which is faster"},
    {"fused", NULL, read_switch, FOR_INIT, .help = "a gated RMSNorm that quantizes, in place of a plain LayerNorm"},
    {"fill", "LIST", read_request, PLANNING, .help = "kinds of data; `normcheck list` names them"},
    {"cases", "N", read_request, FOR_RUN | FOR_BENCH, .help = "how many cases each subject gets"},
    {"cases", "[N]", read_request, FOR_LIST, .help = "show the cases that `run` would check"},
    {"time", "TIME", read_time, FOR_RUN, .help = "keep drawing new cases for so long, such as 10m"},
    {"edition", "N", read_count, LOADING,
     .help = "of the suites and checks; the default is the baseline's, or else the newest"},
    {"seed", "N|random", read_seed, PLANNING, .help = "for shapes and data; the default is 1"},
    {"case", "ID", read_request, PLANNING, .help = "exactly this case; may be repeated"},
    {"after", "ID", read_sequence, FOR_EXPLAIN,
     .help = "call this case first, in the same process; may be repeated"},
    {"between", "ID", read_sequence, FOR_EXPLAIN,
     .help = "call this case's forward between the two directions"},
    {"order", "1|2", read_count, FOR_RUN | FOR_EXPLAIN,
     "2 also checks second derivatives and forward mode, in PyTorch and JAX", .carried = true},
    {"shard", "I/N|auto", read_place, FOR_RUN | FOR_LIST,
     .help = "part I of N, from 1; auto takes it from MPI, Slurm or GitLab"},

    {"arg", "NAME=VALUE", read_hint, LOADING, "an argument of its constructor or its call",
     .section = "For file.py:Name, module:Name and generated kernels", .is_hint = true},
    {"role", "NAME=ROLE", read_hint, LOADING, .is_hint = true,
     .help = "what an argument or a parameter is: gamma, beta, eps, size, groups and so on"},
    {"channel-axis", "1|-1", read_hint, LOADING, .is_hint = true,
     .help = "the axis of x that gamma runs along"},
    {"accepts", "LIST", read_hint, LOADING, .is_hint = true,
     .help = "more kinds of call, such as channels_last,unaligned"},
    {"backward", "yes|no", read_hint, LOADING, .is_hint = true,
     .help = "whether it is meant to have gradients"},
    {"task", "FILE|DIR", read_hint, LOADING, .is_hint = true,
     .help = "the KernelBench task that a generated kernel is held to"},

    {"slack", "F", read_tolerance, JUDGING, "scale every budget by F", true, .section = "Tolerances"},
    {"atol", "F", read_tolerance, JUDGING,
     "replace the budget with atol + rtol * |want|", .carried = true},
    {"rtol", "F", read_tolerance, JUDGING, "the one that is left out is 0", .carried = true},
    {"fd", "sample|full", read_fd, JUDGING,
     "full takes a finite difference for every element of dx", .carried = true},
    {"fd-step", "F", read_tolerance, JUDGING,
     "the step in x, in place of the best one for each group", .carried = true},
    {"fd-atol", "F", read_tolerance, JUDGING, "as --atol, for finite differences", .carried = true},
    {"fd-rtol", "F", read_tolerance, JUDGING, "as --rtol, for finite differences", .carried = true},

    {"jobs", "N", read_count, FOR_RUN | FOR_EXPLAIN,
     "how many cores to use; the default is all", .section = "Running"},
    {"device", "N|auto", read_place, CALLING | FOR_DOCTOR,
     .help = "the GPU to use, from 0; auto takes the local rank"},
    {"emulate", NULL, read_switch, FOR_RUN | FOR_LIST | FOR_EXPLAIN,
     "run CUDA kernels with no GPU, and find their races; it needs nvcc", .carried = true},
    {"python", "PROGRAM", read_path, LOADING | FOR_COMPARE | FOR_DOCTOR,
     "for Python subjects and archives of tensors; the default is python3", .carried = true},
    {"timeout", "SECONDS", read_time, CALLING,
     "for one call; the default is 20, and more for large cases", .carried = true},
    {"repeat", "N", read_count, CALLING,
     "calls of each direction; 2 on the host and 3 on a GPU by default", .carried = true},
    {"fail-fast", NULL, read_switch, FOR_RUN, .help = "stop at the first new failure"},
    {"max-crashes", "N", read_count, FOR_RUN,
     .help = "give a subject up after N crashes or time-outs; the default is 10"},
    {"no-shrink", NULL, read_switch, CALLING,
     .help = "run no extra cases to shrink or explain a failure"},
    {"no-gpu-filter", NULL, read_switch, CALLING,
     .help = "draw and judge all of a large case on the CPU; the report is the same"},
    {"in-process", NULL, read_switch, CALLING,
     .help = "use no workers, for gdb, compute-sanitizer and profilers"},

    {"baseline", "FILE", read_path, GATING,
     "known failures, which do not fail the run", .section = "Gating"},
    {"update-baseline", NULL, read_switch, GATING, .help = "write this run's failures into it"},
    {"min-checked", "N", read_count, GATING, .help = "exit 3 unless N cases were conclusive"},
    {"require", "WHAT", read_require, FOR_RUN | FOR_MERGE,
     .help = "exit 3 unless this was checked: cuda, cudnn, forward or backward"},
    {"allow-declines", NULL, read_switch, CALLING | FOR_MERGE,
     .help = "pass a subject that declines over nine cases in ten, or a whole direction"},

    {"tap", "FILE", read_path, REPORTING, "TAP version 13",
     .section = "Reports (- is standard output, and {shard} the shard's number)"},
    {"junit", "FILE", read_path, REPORTING, .help = "JUnit XML"},
    {"json", "FILE", read_path, REPORTING, .help = "everything that the others show"},
    {"html", "FILE", read_path, REPORTING, .help = "one page, with grids and heat maps"},
    {"dump", "DIR", read_path, FOR_EXPLAIN,
     .help = "the case's inputs, outputs, references and budgets, as .npy files"},

    {"help", NULL, read_switch, ~0U, "show this", .section = "Help"},
    {0},
};
/* clang-format on */
