/* The blocks of memory that a kernel may touch, each with its exact size. */
#pragma once

#include "base/text.h"
#include "emulator/memory/addresses.h"

/* Where the race detector keeps its records of a block. They hold for one launch. */
typedef struct {
    uint64_t launch;
    struct ShadowCell *cells;
    int cell_shift; /* a cell covers 2^cell_shift bytes */
} Shadow;

typedef struct {
    uint64_t start;
    size_t bytes;
    char *data;
    char name[64];
    size_t element_size;
    int label;         /* the harness's, for a block that it gave */
    bool is_given;     /* for one call. The address space owns any other */
    bool is_read_only; /* so no race in it is looked for */
    Shadow shadow;
} Allocation;

/* Zero is an empty one. */
typedef struct {
    Allocation *allocations;
    int64_t count, capacity;
    uint64_t next_offset;
} AddressSpace;

/* Each returns NULL if memory runs out. The pointer lasts until the next change. */
Allocation *space_give(AddressSpace *space, uint64_t start, size_t bytes, const char *name);
Allocation *space_allocate(AddressSpace *space, size_t bytes, const char *name);

/* False if nothing was allocated there. */
bool space_release(AddressSpace *space, uint64_t start);
void space_forget_given(AddressSpace *space);
void space_free(AddressSpace *space);

static inline bool allocation_holds(const Allocation *allocation, uint64_t address, size_t bytes) {
    return bytes <= allocation->bytes && address - allocation->start <= allocation->bytes - bytes;
}

/* The one that holds all these bytes, or NULL. */
Allocation *space_find(const AddressSpace *space, uint64_t address, size_t bytes);

/* The one that a stray address was likely meant for, or NULL. */
const Allocation *space_nearest(const AddressSpace *space, uint64_t address);
