/* Lets Python list the emulator's forms, and run a kernel of two pointers in it. */
#include "emulator/emulator.h"
#include "emulator/instructions/form_table.h"
#include "include/normcheck.h"

/* Calls `each` with the name and the operands of every form. */
NC_EXPORT void probe_list(void (*each)(const char *name, const char *operands,
                                       bool is_vectorized)) {
    const FormTable *table = form_table();
    for (const Form *form = table->forms; form < table->forms + table->count; form++)
        each(form->name, form->family->operands, form->for_warp != NULL);
}

NC_EXPORT Emulator *probe_open(void) {
    return emulator_open();
}

static void *on_device(void *data) {
    return (void *)((uintptr_t)data | GLOBAL_WINDOW); // NOLINT(performance-no-int-to-ptr)
}

/* The two texts must outlast the emulator. Returns what went wrong, or an empty text. */
NC_EXPORT const char *probe_run(Emulator *emulator, const char *ptx, const char *kernel,
                                unsigned blocks, unsigned threads, void *in, void *out,
                                size_t bytes) {
    void *pointers[] = {on_device(in), on_device(out)};
    void *arguments[] = {&pointers[0], &pointers[1]};
    emulator_begin_call(emulator, &(EmulatedCall){.options = {INT32_MAX, .most_steps = INT32_MAX}});
    emulator_give(emulator, &(GivenMemory){pointers[0], bytes, 1, .name = "in"});
    emulator_give(emulator, &(GivenMemory){pointers[1], bytes, 1, .name = "out"});
    EmulatedLaunch launch = {
        {ptx, kernel}, {blocks, 1, 1}, {threads, 1, 1}, .arguments = arguments};
    emulator_calls(emulator)->launch(emulator, &launch);
    const Findings *found = emulator_findings(emulator);
    return *found->refusal.text ? found->refusal.text : found->message;
}
