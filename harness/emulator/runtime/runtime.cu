// A stand-in for CUDA's runtime, which hands a subject's work to the emulator. It is compiled with
// the subject, as plain C++ and against the user's own headers, since their structs change from one
// toolkit to the next.
#include "device.cuh"
#include "kernels.cuh"
#include "memory.cuh"
#include "refused.cuh"
#include "streams.cuh"

extern "C" __attribute__((visibility("default"))) int normcheck_emulated_architecture() {
    return architecture;
}

extern "C" __attribute__((visibility("default"))) void
normcheck_attach_emulator(const EmulatorCalls *attached) {
    calls = attached;
    if (refused_early)
        refuse(refused_early);
}
