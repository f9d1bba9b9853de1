/* Tells the emulator of a call, and makes a failure of what it found. Each does nothing on any
 * other device. */
#pragma once

#include "emulator/emulator.h"
#include "memory/tensor_buffers.h"

/* `buffers` is NULL for a subject's setup. What the emulator refuses is noted as trouble. */
void emulated_call_begin(Device *device, const Buffers *buffers, RunOptions options,
                         CaseResult *result);
void emulated_call_give_scratch(Device *device, void *data, size_t bytes, int64_t number);

/* NULL on any other device. */
const Findings *emulated_call_findings(const Device *device);

/* False if it found nothing. */
bool emulated_call_failure(const Device *device, Failure *failure);
