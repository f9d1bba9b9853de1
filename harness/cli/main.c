#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/read_options.h"
#include "cli/report_files.h"
#include "reports/escape.h"
#include "worker/main_loop.h"

typedef struct {
    const char *name;
    Commands bit;
    Command *run;
    const char *summary, *usage, *examples;
} CommandInfo;

static const CommandInfo COMMANDS[] = {
    {"run", FOR_RUN, command_run, "check subjects on a suite of cases",
     "[SUBJECT...] [FLAG...] [-- MORE SOURCES AND COMPILER FLAGS]\n\n"
     "A SUBJECT is a module or function, as file.py:Name or package.module:Name; a KernelBench\n"
     "file; an adapter in a .c, .cpp, .cu, .so or .py file; a folder of files; or a built-in\n"
     "from `normcheck list`.\n"
     "With none, the built-in cpu, cuda and cudnn are checked, as far as they can run here.",
     "  normcheck run\n"
     "  normcheck run my_model.py:MyRMSNorm\n"
     "  normcheck run generated/ --task KernelBench/level1\n"
     "  normcheck run my_kernel.cu --tap - --junit out.xml\n"
     "  normcheck run adapter.cu -- kernel.cu -Iinclude --use_fast_math\n"
     "  normcheck run cuda --op layer_norm --dtype bf16 --shape 4,2,2,4 --axis 1\n"
     "  normcheck run cuda --shape B=1..8,S=1/128/512,H=64..4096:64 --cases 500 --seed 7\n"
     "  normcheck run cuda --suite full --shard 2/8 --json 'shard{shard}.json'\n"
     "  normcheck run cpu --case layer_norm/f32/2x3x768/fill=offset/seed=7\n"
     "  normcheck run faulty/unbiased-variance\n"},
    {"explain", FOR_EXPLAIN, command_explain, "replay one case, shrink it and name its cause",
     "SUBJECT CASE-ID [FLAG...] [-- MORE SOURCES AND COMPILER FLAGS]\n\n"
     "Every report gives a failure's CASE-ID, and this command as its `replay`.",
     "  normcheck explain my_kernel.cu layer_norm/f32/2x3x768/fill=offset/seed=7\n"
     "  normcheck explain faulty/dropped-tail layer_norm/bf16/4x13 --dump tensors\n"},
    {"compare", FOR_COMPARE, command_compare,
     "judge .npy inputs and outputs that were made anywhere",
     "DUMP --op OP [FLAG...]\n\n"
     "DUMP is a folder of .npy files, or a .npz, .safetensors or .pt file. It holds x, any of\n"
     "gamma, beta, residual and dy, and outputs such as y, rstd and dx.",
     "  normcheck compare dumps --op rms_norm --eps 1e-6\n"
     "  normcheck compare dumps --op group_norm --groups 32 --dtype bf16\n"},
    {"bench", FOR_BENCH, command_bench, "check subjects, and time what passes",
     "[SUBJECT...] [FLAG...]\n\n"
     "Ratios are to the first subject that was timed on a call.",
     "  normcheck bench cudnn cuda\n"
     "  normcheck bench cuda my_kernel.cu --op rms_norm --dtype bf16 --shape "
     "4096,H=1024..8192:1024\n"},
    {"merge", FOR_MERGE, command_merge, "join the JSON reports of a run's shards",
     "REPORT... [FLAG...]", "  normcheck merge shard*.json --junit all.xml\n"},
    {"list", FOR_LIST, command_list, "show subjects, or the cases that would run",
     "[SUBJECT...] [FLAG...]",
     "  normcheck list\n  normcheck list my_kernel.cu\n"
     "  normcheck list cpu --cases --shape B=1..8,768\n"},
    {"init", FOR_INIT, command_init, "write a working example to put your kernel in",
     "[c | cuda | FILE] [--fused]\n\n"
     "The ending of FILE chooses the language; .h writes the header. With no argument it is\n"
     "CUDA on a machine with a GPU, and C elsewhere. No file is ever overwritten.",
     "  normcheck init\n  normcheck init rmsnorm.cu --fused\n  normcheck init normcheck.h\n"},
    {"doctor", FOR_DOCTOR, command_doctor, "show what can be checked here, and how to get the rest",
     "[--python PROGRAM] [--device N]",
     "  normcheck doctor\n  normcheck doctor --python .venv/bin/python\n"},
};

static const char EXIT_CODES[] =
    "\nExit codes: 0 all checked cases hold; 1 a case failed; 2 bad usage or input;\n"
    "3 nothing failed, but the check is incomplete.\n";

static void print_overview(FILE *file) {
    fputs("normcheck: is this normalization kernel right, and if not, what is the typo?\n\n"
          "Usage: normcheck COMMAND [ARGUMENT...]\n\nCommands:\n",
          file);
    for (int i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(file, "  %-8s %s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fprintf(file,
            "\nExamples:\n%s\n`normcheck COMMAND --help` lists a command's flags, and --version "
            "gives the version.\n%s",
            COMMANDS[0].examples, EXIT_CODES);
}

static void print_help(const CommandInfo *command) {
    printf("Usage: normcheck %s %s\n", command->name, command->usage);
    options_print_help(stdout, command->bit);
    printf("\nExamples:\n%s%s", command->examples, EXIT_CODES);
}

static volatile sig_atomic_t interrupted;
static bool leaving; /* by the way of main */

static void on_signal(int signal) {
    interrupted = signal;
}

/* With --in-process, a subject's exit(0) must not pass for normcheck's own. */
static void on_exit_call(void) {
    if (leaving)
        return;
    fputs("normcheck: the subject ended the process by calling exit()\n", stderr);
    _exit(EXIT_FAILED);
}

static void catch_signals(bool in_process) {
    static const int STOPPING[] = {SIGINT, SIGTERM, SIGHUP};
    /* A subject that hangs in this process never sees the flag, so there a second signal kills. */
    struct sigaction action = {.sa_handler = on_signal,
                               .sa_flags = SA_RESTART | (in_process ? SA_RESETHAND : 0)};
    for (int i = 0; i < COUNT_OF(STOPPING); i++) {
        struct sigaction old;
        sigaction(STOPPING[i], &action, &old);
        if (STOPPING[i] == SIGHUP && old.sa_handler == SIG_IGN) /* nohup */
            sigaction(SIGHUP, &old, NULL);
    }
    signal(SIGPIPE, SIG_IGN); /* these two become errors, which are reported */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, no exit status could be had */
}

static ExitCode run_command(const CommandInfo *command, int argc, char **argv, Error *error) {
    Options options = {.program = argv[0], .limits.interrupted = &interrupted};
    ExitCode code = EXIT_USAGE;
    if (options_read(&options, command->bit, argc - 1, argv + 1, error)) {
        error->text[0] = '\0';
        catch_signals(options.limits.in_process);
        atexit(on_exit_call);
        if (options.help)
            print_help(command);
        code = options.help ? EXIT_PASSED : command->run(&options, error);
    }
    if (code == EXIT_USAGE)
        reports_void(&options, error->text, true);
    pool_free(&options.pool);
    return code;
}

static ExitCode dispatch(int argc, char **argv, Error *error) {
    const char *word = argc > 1 ? argv[1] : "";
    const char *names[COUNT_OF(COMMANDS)];
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        names[i] = COMMANDS[i].name;
        if (strcmp(word, names[i]) == 0)
            return run_command(&COMMANDS[i], argc, argv, error);
    }
    if (strcmp(word, "--version") == 0) {
        puts("normcheck " NORMCHECK_VERSION);
        return EXIT_PASSED;
    }
    if (argc == 1 || same_name(word, "help") || strcmp(word, "-h") == 0) {
        print_overview(argc == 1 ? stderr : stdout);
        return argc == 1 ? EXIT_USAGE : EXIT_PASSED;
    }
    int nearest = nearest_name(word, names, COUNT_OF(names));
    error_set(error, "unknown command '%s'; try `normcheck %s`, or see `normcheck --help`", word,
              nearest >= 0 ? names[nearest] : "run");
    return EXIT_USAGE;
}

/* If one of them is closed, the next file to be opened would take its number, and its text. */
static void open_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

int main(int argc, char **argv) {
    if (argc == 4 && strcmp(argv[1], WORKER_FLAG) == 0)
        return worker_main(&(Source){.path = argv[2]}, argv[3]);
    open_standard_streams();
    Error error = {""};
    ExitCode code = dispatch(argc, argv, &error);
    if (code == EXIT_PASSED && (fflush(stdout) || ferror(stdout))) {
        error_set(&error, "cannot write to standard output: %s", strerror(errno));
        code = EXIT_INCOMPLETE;
    }
    if (*error.text) {
        fputs("normcheck: ", stderr);
        put_clean(stderr, error.text, "");
        fputc('\n', stderr);
    }
    leaving = true;
    return code;
}
