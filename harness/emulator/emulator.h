/* A GPU in software: it interprets the PTX of a subject's kernels, and checks what they do with
 * memory and barriers. docs/explanation/emulation.md has its rules. */
#pragma once

#include "emulator/findings.h"
#include "emulator/memory/addresses.h"
#include "emulator/run_options.h"
#include "emulator/runtime/interface.h"

/* NULL if memory runs out. */
Emulator *emulator_open(void);
void emulator_close(Emulator *emulator);

/* For the stand-in for CUDA's runtime. They last as long as the emulator. */
const EmulatorCalls *emulator_calls(Emulator *emulator);

typedef struct {
    RunOptions options;
    /* A subject may end the process when a call of the runtime fails, so a refusal is written
     * here at once. It may be NULL. */
    char *refusal;
    size_t refusal_size;
} EmulatedCall;

/* Forgets the findings and the given memory of the last call. */
void emulator_begin_call(Emulator *emulator, const EmulatedCall *call);

/* Memory that the call may use. Its address is the host's, with the bit of GLOBAL_WINDOW. */
typedef struct {
    const void *address;
    size_t bytes, element_size;
    const char *name;
    int label;
    bool is_read_only;
} GivenMemory;

void emulator_give(Emulator *emulator, const GivenMemory *memory);

/* From the first until the second, work on given memory must be ordered with the stream. */
void emulator_watch_stream(Emulator *emulator, const void *stream);
void emulator_finish_stream(Emulator *emulator);

const Findings *emulator_findings(const Emulator *emulator);
