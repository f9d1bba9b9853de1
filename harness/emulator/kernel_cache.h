/* The modules and kernels that have been read so far. */
#pragma once

#include "emulator/memory/address_space.h"
#include "emulator/ptx/program.h"
#include "emulator/runtime/interface.h"

/* Zero is empty. */
typedef struct {
    Pool pool;
    struct CachedModule *modules;
    struct CachedKernel *kernels;
} KernelCache;

/* On NULL or 0, `lack` names what the emulator would need. */
const Program *cache_kernel(KernelCache *cache, EmulatedSymbol kernel, AddressSpace *space,
                            Text *lack);
uint64_t cache_variable(KernelCache *cache, EmulatedSymbol symbol, AddressSpace *space, Text *lack);
