// The kernels and variables of each file, which nvcc's own code announces as the subject loads.
#pragma once

#include "state.cuh"

namespace {

struct Registered {
    Registered *next;
    const void *on_host; // a kernel's stub, or a variable's double
    EmulatedSymbol symbol;
    size_t allowed_shared_bytes;
};

Registered *registered;

void add_symbol(void **file, const void *on_host, const char *name) {
    auto *added = static_cast<Registered *>(malloc(sizeof(Registered)));
    if (!added)
        abort();
    *added = {registered, on_host, {reinterpret_cast<const char *>(file), name}, 0};
    registered = added;
}

Registered *find_symbol(const void *on_host) {
    Registered *found = registered;
    while (found && found->on_host != on_host)
        found = found->next;
    return found;
}

// The first is as in the toolkit's fatbinary_section.h. The others are what it points to.
struct FatbinWrapper {
    int32_t magic, version;
    const char *fatbin;
};

struct FatbinHeader {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct FatbinEntry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
};

// It is plain text only under -no-compress.
const char *find_ptx(const char *fatbin) {
    constexpr uint32_t FATBIN_MAGIC = 0xba55ed50;
    constexpr uint16_t PTX_ENTRY = 1;
    FatbinHeader header;
    memcpy(&header, fatbin, sizeof header);
    const char *at = fatbin + header.header_size;
    for (const char *end = at + header.size; header.magic == FATBIN_MAGIC && at < end;) {
        FatbinEntry entry;
        memcpy(&entry, at, sizeof entry);
        at += entry.header_size;
        if (entry.kind == PTX_ENTRY && memchr(at, '\0', entry.size) && strstr(at, ".address_size"))
            return at;
        at += entry.size;
    }
    return nullptr;
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's code calls them by these names
extern "C" {

// The handle of a file is its PTX.
void **__cudaRegisterFatBinary(void *wrapper) {
    static const char TARGET[] = ".target sm_";
    const char *ptx = find_ptx(static_cast<const FatbinWrapper *>(wrapper)->fatbin);
    if (const char *target = ptx ? strstr(ptx, TARGET) : nullptr)
        architecture = int(strtol(target + sizeof TARGET - 1, nullptr, 10));
    return reinterpret_cast<void **>(const_cast<char *>(ptx));
}

void __cudaRegisterFatBinaryEnd(void ** /*file*/) {}
void __cudaUnregisterFatBinary(void ** /*file*/) {}

char __cudaInitModule(void ** /*file*/) {
    return 1;
}

// Each gets further arguments, which tell nothing that the PTX does not.
void __cudaRegisterFunction(void **file, const char *stub, char * /*device*/, const char *name) {
    add_symbol(file, stub, name);
}

void __cudaRegisterVar(void **file, const char *on_host, char * /*device*/, const char *name) {
    add_symbol(file, on_host, name);
}

void __cudaRegisterManagedVar() {
    refuse("__managed__ variables");
}
}
// NOLINTEND(bugprone-reserved-identifier)
