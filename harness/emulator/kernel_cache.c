#include "emulator/kernel_cache.h"

#include <string.h>

#include "emulator/ptx/translate.h"
#include "emulator/ptx/variables.h"

typedef struct CachedModule {
    struct CachedModule *next;
    Module module;
} CachedModule;

typedef struct CachedKernel {
    struct CachedKernel *next;
    EmulatedSymbol symbol;
    Program program;
    Text lack; /* empty if it has been translated */
} CachedKernel;

static Module *module_of(KernelCache *cache, const char *ptx, Text *lack) {
    for (CachedModule *known = cache->modules; known; known = known->next)
        if (known->module.text == ptx)
            return &known->module;
    *lack = short_text("%s", ptx ? "the memory for a module"
                                 : "a kernel's PTX; leave out -rdc, and any -gencode with no PTX");
    CachedModule *added = ptx ? pool_take(&cache->pool, 1, sizeof *added) : NULL;
    if (!added || !module_read(&added->module, ptx, &cache->pool))
        return NULL;
    added->next = cache->modules;
    cache->modules = added;
    return &added->module;
}

static CachedKernel *add_kernel(KernelCache *cache, EmulatedSymbol symbol, AddressSpace *space,
                                Text *lack) {
    const Module *module = module_of(cache, symbol.ptx, lack);
    CachedKernel *added = module ? pool_take(&cache->pool, 1, sizeof *added) : NULL;
    if (!added || !form_table())
        return NULL;
    added->next = cache->kernels;
    added->symbol = symbol;
    if (translate(module, symbol.name, form_table(), space, &cache->pool, &added->program,
                  &added->lack))
        added->lack.text[0] = '\0';
    return cache->kernels = added;
}

const Program *cache_kernel(KernelCache *cache, EmulatedSymbol kernel, AddressSpace *space,
                            Text *lack) {
    CachedKernel *known = cache->kernels;
    while (known && (known->symbol.ptx != kernel.ptx || known->symbol.name != kernel.name))
        known = known->next;
    if (!known)
        known = add_kernel(cache, kernel, space, lack);
    if (!known)
        return NULL;
    if (!*known->lack.text)
        return &known->program;
    *lack = known->lack;
    return NULL;
}

uint64_t cache_variable(KernelCache *cache, EmulatedSymbol symbol, AddressSpace *space,
                        Text *lack) {
    const Module *module = module_of(cache, symbol.ptx, lack);
    if (!module)
        return 0;
    Token name = {symbol.name, (int)strlen(symbol.name), TOKEN_NAME};
    Variable *variable = module_variable(module, name);
    *lack = short_text("the variable %s", variable_name(name).text);
    return variable ? variable_address(module, variable, space) : 0;
}
