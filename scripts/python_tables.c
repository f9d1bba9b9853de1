/* Prints python/normcheck/_tables.py from the tables in harness/model. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "model/options.h"
#include "model/scale_formats.h"

static void print_flags(const char *name, uint64_t flags) {
    printf("\n%s = {\n", name);
    for (; flags; flags &= flags - 1) {
        fputs("    \"", stdout);
        for (const char *at = flag_name(flags) + strlen("NC_"); *at; at++)
            putchar(tolower((unsigned char)*at));
        printf("\": 1 << %d,\n", __builtin_ctzll(flags));
    }
    puts("}");
}

static void print_names(const char *name, const char *const *names, int count) {
    printf("\n%s = [", name);
    for (int i = 0; i < count; i++)
        printf("%s\"%s\"", i ? ", " : "", names[i]);
    puts("]");
}

static void print_ops_and_dtypes(void) {
    puts("\n# In the order of their bits.\nOPS = {");
    for (Op op = 0; op < OP_COUNT; op++)
        printf("    \"%s\": Op(%s, %s, \"%s\"),\n", OPS[op].name,
               OPS[op].by_rows ? "True" : "False", OPS[op].across_batch ? "True" : "False",
               tensors_text(OPS[op].parameters, " ").text);
    puts("}\n\nDTYPES = {");
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        const DtypeInfo *info = &DTYPES[dtype];
        printf("    \"%s\": Dtype(%zu, %s, \"", info->name, info->size,
               dtype < X_DTYPE_COUNT ? "True" : "False");
        for (int i = 0; i < COUNT_OF(info->aliases) && info->aliases[i]; i++)
            printf("%s%s", i ? " " : "", info->aliases[i]);
        puts("\"),");
    }
    puts("}");
}

static void print_tensors(void) {
    static const char *const EXTENTS[] = {"x",         "parameter", "group", "channel",
                                          "broadcast", "scale",     "scalar"};
    static const char *const USES[] = {"input", "output", "updated", "incoming", "gradient"};
    puts("\nTENSORS = {");
    FOR_EACH_TENSOR (tensor, ALL_TENSORS) {
        const TensorInfo *info = &TENSORS[tensor];
        printf(
            "    \"%s\": Tensor(\n        %zu, \"%s\", \"%s\", \"%s\",\n        \"%s\",\n    ),\n",
            TENSOR_NAMES[tensor], info->field, EXTENTS[info->extent], USES[info->use],
            info->use >= BACKWARD_READS ? TENSOR_NAMES[info->gradient_of] : "",
            info->aliases ? info->aliases : "");
    }
    puts("}");
}

int main(void) {
    uint64_t conventions = 0;
    for (int i = 0; i < CONVENTION_COUNT; i++)
        conventions |= CONVENTIONS[i].bit;
    puts("\"\"\"The tables of harness/model. `make python-tables` writes this file.\"\"\"\n\n"
         "from ._rows import Dtype, Op, Tensor\n\n# fmt: off");
    print_ops_and_dtypes();
    print_tensors();
    print_names("BROADCASTS", BROADCAST_NAMES, BROADCAST_COUNT);
    print_names("SCALE_FORMATS", SCALE_FORMAT_NAMES, SCALE_FORMAT_COUNT);
    print_flags("FUSIONS", option_flags(FUSIONS));
    print_flags("CALL_FLAGS", option_flags(ALL_OPTIONS & ~FUSIONS));
    puts("CALL_FLAGS |= FUSIONS");
    print_flags("CONVENTIONS", conventions);
    puts("\n# The inputs that each call flag brings.\nINPUTS_OF_FLAG = {");
    FOR_EACH_OPTION (option, ALL_OPTIONS) {
        TensorSet inputs = (OPTIONS[option].adds | OPTIONS[option].in_f32) &
                           ~(FORWARD_OUTPUTS | INCOMING_GRADIENTS | GRADIENTS | GAMMA_AND_BETA);
        if (option == OPT_QUANT_STATIC)
            inputs |= TENSOR(Y_SCALE);
        if (inputs)
            printf("    1 << %d: \"%s\",\n", __builtin_ctzll(OPTIONS[option].flag.bit),
                   TENSOR_NAMES[first_tensor(inputs)]);
    }
    puts("}");
    return fflush(stdout) != 0;
}
