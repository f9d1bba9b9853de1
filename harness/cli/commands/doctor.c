/* `doctor`: what this machine has, what cannot be checked on it, and how to mend that. */
#include <stdlib.h>
#include <sys/resource.h>

#include "base/install_paths.h"
#include "base/version.h"
#include "cli/commands/commands.h"
#include "device/gpu_survey.h"
#include "reports/console.h"
#include "supervisor/find_subjects.h"
#include "supervisor/toolkit.h"

enum { MOST_LACKS = 16 };

typedef struct {
    const Options *options;
    struct {
        const char *what;
        LongText remedy;
    } lacks[MOST_LACKS];
    int lack_count;
} Visit;

static void show(const char *label, const char *text) {
    console_labelled(stdout, label, text);
}

static void note_lack(Visit *visit, const char *what, const char *remedy) {
    if (visit->lack_count == MOST_LACKS)
        return;
    visit->lacks[visit->lack_count].what = what;
    visit->lacks[visit->lack_count++].remedy = long_text("%s", remedy);
}

static Text line_from(const char *text) {
    return short_text("%.*s", (int)strcspn(text, "\n"), text);
}

static void show_compiler(Visit *visit, const char *label, const char *variable,
                          const char *usual) {
    Pool pool = {0};
    const char *words[MOST_COMMAND_WORDS + 2] = {0};
    words[command_from(variable, usual, &pool, words)] = "--version";
    LongText said;
    bool works = program_output(words, &said);
    show(label, works ? line_from(said.text).text : "none");
    if (!works)
        note_lack(
            visit, label,
            long_text("%s does not run; install it, or name another in %s", words[0], variable)
                .text);
    pool_free(&pool);
}

static void show_toolkit(Visit *visit, const GpuSurvey *survey) {
    LongText said;
    const char *release = nvcc_output("--version", &said) ? strstr(said.text, "release ") : NULL;
    show("nvcc", release ? line_from(release).text : "none");
    int gpu = survey->gpus[0].architecture;
    if (!release)
        note_lack(visit, ".cu files", "install CUDA 12.0 or later, or name its nvcc in NVCC");
    else if (gpu && !nvcc_architecture_for(gpu))
        note_lack(
            visit, ".cu files",
            long_text("this nvcc no longer builds for sm_%d; name an older one in NVCC", gpu).text);
}

static void show_gpus(Visit *visit, const GpuSurvey *survey) {
    show("driver", *survey->driver.text ? survey->driver.text : "none");
    for (int i = 0; i < MIN(survey->count, MOST_SURVEYED); i++) {
        const SurveyedGpu *gpu = &survey->gpus[i];
        show(short_text("GPU %d", i).text,
             long_text("%s, sm_%d, %s%s", gpu->name, gpu->architecture, bytes_text(gpu->bytes).text,
                       gpu->is_exclusive ? ", one process at a time" : "")
                 .text);
    }
    if (!survey->count)
        note_lack(
            visit, "a GPU",
            long_text("%s; --emulate checks a .cu file without one", survey->why_none.text).text);
    else if (!survey->gpus[0].has_guards)
        note_lack(visit, "guards",
                  "this GPU has no virtual memory management, so a stray read that changes no "
                  "output escapes; --emulate finds it");
}

static bool keep_result(void *context, int64_t index, const CaseResult *result) {
    (void)index;
    *(CaseResult *)context = *result;
    return false;
}

/* Only a call shows whether the driver, the toolkit and the GPU fit together. */
static bool passes_one_case(const SubjectEntry *entry, const Limits *limits, Machine *machine,
                            Error *why) {
    if (entry->missing)
        return FAIL(why, "%s", entry->missing);
    WorkerPool *workers = workers_open(&entry->target, limits);
    if (!workers)
        return FAIL(why, "out of memory");
    Case c = case_plain(LAYER_NORM, F32, &(Shape){.rank = 2, .dims = {4, 64}});
    CaseResult result;
    bool ran = workers_run(workers, &c, 1, &(Settings){.edition = NEWEST_EDITION}, keep_result,
                           &result, why) == RAN_ALL;
    *machine = *workers_machine(workers);
    workers_close(workers);
    if (!ran || result_verdict(&result) == PASSED)
        return ran;
    if (*result.trouble)
        return FAIL(why, "%s", result.trouble);
    return FAIL(why, "a plain LayerNorm does not pass; `normcheck run %s` says why",
                entry->argument);
}

static void show_builtin(Visit *visit, const char *name, bool has_device) {
    const Limits *limits = &visit->options->limits;
    SubjectList subjects = {.limits = limits};
    Machine machine = {0};
    Error why;
    bool is_listed = subjects_add(&subjects, name, &why);
    if (is_listed && !subjects.entries->missing && !has_device) {
        show(name, "built");
    } else if (is_listed && passes_one_case(subjects.entries, limits, &machine, &why)) {
        show(name, long_text("works%s%s", *machine.cudnn ? ", version " : "", machine.cudnn).text);
    } else {
        show(name, "does not run");
        note_lack(visit, name, why.text);
    }
    subjects_free(&subjects);
}

static void show_python(Visit *visit, bool has_device) {
    const char *python = python_program(&visit->options->limits.python);
    char script[PATH_MAX];
    Error why;
    LongText said = {""};
    bool has_script = python_path("_doctor.py", script, &why);
    const char *words[] = {python, script, has_device ? "--has-gpu" : NULL, NULL};
    bool works = has_script && program_output(words, &said);
    show("Python", works ? line_from(said.text).text : "none");
    if (!has_script)
        note_lack(visit, "Python", why.text);
    else if (!works)
        note_lack(
            visit, "Python",
            long_text("%s does not run, or is older than 3.10; name another with --python", python)
                .text);
    else if (strchr(said.text, '\n') && strchr(said.text, '\n')[1])
        note_lack(visit, "Python", line_from(strchr(said.text, '\n') + 1).text);
}

static void show_limits(Visit *visit) {
    show(
        "limits",
        long_text("%d cores, %s of memory", usable_cores(), bytes_text(usable_memory()).text).text);
    struct rlimit addresses;
    if (!getrlimit(RLIMIT_AS, &addresses) && addresses.rlim_cur != RLIM_INFINITY)
        note_lack(visit, "large runs",
                  long_text("addresses are limited to %s, and guards and CUDA reserve many; run "
                            "`ulimit -v unlimited`",
                            bytes_text((double)addresses.rlim_cur).text)
                      .text);
}

ExitCode command_doctor(const Options *options, Error *error) {
    if (options->operand_count || options->extra_count) {
        error_set(error, "doctor takes no subject; `normcheck list SUBJECT` describes one");
        return EXIT_USAGE;
    }
    Visit visit = {.options = options};
    GpuSurvey survey = survey_gpus();
    puts("normcheck " NORMCHECK_VERSION);
    show_compiler(&visit, "C", "CC", "cc");
    show_compiler(&visit, "C++", "CXX", "c++");
    show_toolkit(&visit, &survey);
    show_gpus(&visit, &survey);
    show_builtin(&visit, "cpu", true);
    show_builtin(&visit, "cuda", survey.count);
    show_builtin(&visit, "cudnn", survey.count);
    show_python(&visit, survey.count);
    show_limits(&visit);
    puts(visit.lack_count ? "\nCannot be checked here" : "\nEverything can be checked here.");
    for (int i = 0; i < visit.lack_count; i++)
        show(visit.lacks[i].what, visit.lacks[i].remedy.text);
    return EXIT_PASSED;
}
