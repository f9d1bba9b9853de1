#include "supervisor/emulated_runtime.h"

#include "base/embed.h"

EMBED_FILE(RUNTIME_MAIN, "harness/emulator/runtime/runtime.cu");
EMBED_FILE(RUNTIME_DEVICE, "harness/emulator/runtime/device.cuh");
EMBED_FILE(RUNTIME_INTERFACE, "harness/emulator/runtime/interface.h");
EMBED_FILE(RUNTIME_KERNELS, "harness/emulator/runtime/kernels.cuh");
EMBED_FILE(RUNTIME_MEMORY, "harness/emulator/runtime/memory.cuh");
EMBED_FILE(RUNTIME_REFUSED, "harness/emulator/runtime/refused.cuh");
EMBED_FILE(RUNTIME_REGISTRY, "harness/emulator/runtime/registry.cuh");
EMBED_FILE(RUNTIME_STATE, "harness/emulator/runtime/state.cuh");
EMBED_FILE(RUNTIME_STREAMS, "harness/emulator/runtime/streams.cuh");

/* As a .cpp file, nvcc leaves it to the host's compiler, which is quicker. */
const CarriedFile EMULATED_RUNTIME[] = {
    {"runtime.cpp", RUNTIME_MAIN},      {"device.cuh", RUNTIME_DEVICE},
    {"interface.h", RUNTIME_INTERFACE}, {"kernels.cuh", RUNTIME_KERNELS},
    {"memory.cuh", RUNTIME_MEMORY},     {"refused.cuh", RUNTIME_REFUSED},
    {"registry.cuh", RUNTIME_REGISTRY}, {"state.cuh", RUNTIME_STATE},
    {"streams.cuh", RUNTIME_STREAMS},   {0},
};
