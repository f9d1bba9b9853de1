#include <errno.h>
#include <unistd.h>

#include "base/embed.h"
#include "cli/commands/commands.h"
#include "device/gpu_survey.h"
#include "reports/escape.h"
#include "supervisor/compile.h"

EMBED_FILE(C_EXAMPLE, "examples/my_kernel.c");
EMBED_FILE(CUDA_EXAMPLE, "examples/my_kernel.cu");
EMBED_FILE(FUSED_C_EXAMPLE, "examples/my_fused_kernel.c");
EMBED_FILE(FUSED_CUDA_EXAMPLE, "examples/my_fused_kernel.cu");

static bool ends_with(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ending) == 0;
}

static const char *example_for(const char *path, bool is_fused) {
    if (!is_source_file(path))
        return ends_with(path, ".h") ? public_header() : NULL;
    if (ends_with(path, ".cu"))
        return is_fused ? FUSED_CUDA_EXAMPLE : CUDA_EXAMPLE;
    return is_fused ? FUSED_C_EXAMPLE : C_EXAMPLE;
}

static bool write_new(const char *path, const char *text, Error *error) {
    FILE *file = fopen(path, "wxe");
    if (!file)
        return FAIL(error, "cannot write %s: %s; name another file, as in `normcheck init mine%s`",
                    path, strerror(errno), strrchr(path, '.'));
    bool written = fputs(text, file) >= 0;
    if (!fclose(file) && written)
        return true;
    error_set(error, "cannot write %s: %s", path, strerror(errno));
    unlink(path);
    return false;
}

ExitCode command_init(const Options *options, Error *error) {
    const char *path = has_gpu() ? "cuda" : "c";
    if (options->operand_count)
        path = options->operands[0];
    if (same_name(path, "cuda") || same_name(path, "c"))
        path = same_name(path, "c") ? "my_kernel.c" : "my_kernel.cu";
    const char *text = example_for(path, options->fused);
    if (!text || options->operand_count + options->extra_count > 1) {
        error_set(error,
                  "init takes one of: c, cuda, or a file name that ends in .c, .cpp, .cu or .h");
        return EXIT_USAGE;
    }
    if (!write_new(path, text, error))
        return EXIT_USAGE;
    fputs("Wrote ", stdout);
    put_clean(stdout, path, "");
    if (is_source_file(path)) {
        fputs(". Put your kernel in it, then:\n  ", stdout);
        put_shell_word(stdout, options->program);
        fputs(" run ", stdout);
        put_shell_word(stdout, path);
    }
    putchar('\n');
    return EXIT_PASSED;
}
