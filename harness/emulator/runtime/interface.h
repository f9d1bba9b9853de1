/* Between the emulator and the stand-in for CUDA's runtime, which is compiled into a subject. Both
 * come from one normcheck, so this may change freely. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A kernel or a variable. `ptx` is NULL if its file was compiled with none. */
typedef struct {
    const char *ptx, *name;
} EmulatedSymbol;

typedef struct {
    EmulatedSymbol kernel;
    unsigned grid[3], block[3];
    size_t shared_bytes;
    size_t allowed_shared_bytes; /* that cudaFuncSetAttribute has given it, or 0 */
    const void *stream;
    void **arguments;
} EmulatedLaunch;

typedef struct {
    size_t shared_bytes, local_bytes;
    int most_threads;
} EmulatedKernel;

/* The limits of every GPU since sm_70. */
enum {
    EMULATED_MOST_THREADS = 1024,
    EMULATED_MOST_THREADS_Z = 64,
    EMULATED_MOST_BLOCKS_X = 0x7fffffff,
    EMULATED_MOST_BLOCKS_YZ = 65535,
    EMULATED_USUAL_SHARED_BYTES = 48 << 10
};

// NOLINTBEGIN(performance-no-int-to-ptr): handles that no stream or event has
#define EMULATED_HOST ((const void *)8)
#define EMULATED_ALL_WORK ((const void *)9)
// NOLINTEND(performance-no-int-to-ptr)

typedef struct Emulator Emulator;

typedef struct {
    Emulator *emulator;
    /* False if it is over a limit. */
    bool (*launch)(Emulator *emulator, const EmulatedLaunch *launch);
    EmulatedKernel (*describe)(Emulator *emulator, EmulatedSymbol kernel);
    void *(*variable)(Emulator *emulator, EmulatedSymbol variable);

    /* The device's addresses, which the host cannot follow. */
    void *(*allocate)(Emulator *emulator, size_t bytes);
    bool (*release)(Emulator *emulator, void *address);

    /* Either address may be the host's. With no `from`, it fills with `value`. */
    void (*copy)(Emulator *emulator, const char *call, void *to, const void *from, int value,
                 size_t bytes, const void *stream);
    void (*order)(Emulator *emulator, const void *before, const void *after);
    void (*refuse)(Emulator *emulator, const char *what);
} EmulatorCalls;

/* What the stand-in exports. The first may be called before the second, and gives 80 for sm_80. */
#define EMULATED_ARCHITECTURE_SYMBOL "normcheck_emulated_architecture"
#define EMULATOR_ATTACH_SYMBOL "normcheck_attach_emulator"
typedef int EmulatedArchitecture(void);
typedef void EmulatorAttach(const EmulatorCalls *calls);
