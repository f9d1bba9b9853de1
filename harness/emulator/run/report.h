/* Puts what went wrong in a kernel into words, with its lines and threads. */
#pragma once

#include "emulator/races/find_races.h"
#include "emulator/run/launch_state.h"

/* Both stop the call's kernels. After a refusal nothing is known of the call. */
void refuse(Launch *launch, const char *format, ...) PRINTF_LIKE(2);
void stop_at(Launch *launch, FindingKind kind, const Instruction *in, int thread, const char *what);

void report_at(Launch *launch, FindingKind kind, const Instruction *in, int thread,
               const char *what);
void report_race(Launch *launch, const Allocation *allocation, const Race *race);

/* An access just outside an allocation is left out, and the kernel goes on. Any other stops it. */
void report_bad_access(Launch *launch, const Instruction *in, int thread, uint64_t address,
                       size_t size, bool writes);

/* The kernel goes on, as on a GPU, which takes any two of them for one. */
void report_divergent_barrier(Launch *launch, const Barrier *barrier, const Instruction *in,
                              int thread);

/* No thread of the block can run, and some have not ended. */
void report_deadlock(Launch *launch);

void note_undefined(Launch *launch, Undefined kind, const Instruction *in);
