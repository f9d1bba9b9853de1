/* Reads what a call left in its buffers. */
#pragma once

#include "memory/captured_outputs.h"
#include "memory/tensor_buffers.h"

/* Reads the outputs from what came back. False, with `damage` set, if anything else changed. */
bool buffers_inspect(Buffers *b, Outputs *outputs, Failure *damage);
