#include "emulator/memory/address_space.h"

#include <stdlib.h>

#include "base/pool.h"

/* Allocations start this far apart at least, as the harness's tensors do. An address within a
 * quarter of that is taken to be meant for its neighbour. */
#define SPACING (UINT64_C(128) << 20)

/* The addresses that are handed out lie above any host's, which given blocks keep. */
#define OWN_ADDRESSES (UINT64_C(1) << 50)

/* As cudaMalloc's. */
enum { ALIGNMENT = 256 };

static Allocation *append(AddressSpace *space, Allocation allocation, const char *name) {
    Allocation *grown =
        array_grow(space->allocations, space->count, &space->capacity, sizeof *grown);
    if (!grown)
        return NULL;
    space->allocations = grown;
    allocation.element_size = 1;
    SET_TEXT(allocation.name, "%s", name);
    grown[space->count] = allocation;
    return &grown[space->count++];
}

Allocation *space_give(AddressSpace *space, uint64_t start, size_t bytes, const char *name) {
    char *data = (char *)(uintptr_t)(start & ~GLOBAL_WINDOW); // NOLINT(performance-no-int-to-ptr)
    return append(space, (Allocation){start, bytes, data, .is_given = true}, name);
}

Allocation *space_allocate(AddressSpace *space, size_t bytes, const char *name) {
    char *data = NULL;
    if (bytes < OWN_ADDRESSES)
        data = aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
    uint64_t start = GLOBAL_WINDOW | OWN_ADDRESSES | space->next_offset % OWN_ADDRESSES;
    Allocation *added = data ? append(space, (Allocation){start, bytes, .data = data}, name) : NULL;
    if (!added) {
        free(data);
        return NULL;
    }
    space->next_offset += (bytes / SPACING + 2) * SPACING;
    return added;
}

bool space_release(AddressSpace *space, uint64_t start) {
    for (Allocation *a = space->allocations; a && a < space->allocations + space->count; a++)
        if (a->start == start && !a->is_given) {
            free(a->data);
            *a = space->allocations[--space->count];
            return true;
        }
    return false;
}

void space_forget_given(AddressSpace *space) {
    int64_t kept = 0;
    for (int64_t i = 0; i < space->count; i++)
        if (!space->allocations[i].is_given)
            space->allocations[kept++] = space->allocations[i];
    space->count = kept;
}

void space_free(AddressSpace *space) {
    space_forget_given(space);
    for (int64_t i = 0; i < space->count; i++)
        free(space->allocations[i].data);
    free(space->allocations);
    *space = (AddressSpace){0};
}

Allocation *space_find(const AddressSpace *space, uint64_t address, size_t bytes) {
    for (int64_t i = 0; i < space->count; i++)
        if (allocation_holds(&space->allocations[i], address, bytes))
            return &space->allocations[i];
    return NULL;
}

const Allocation *space_nearest(const AddressSpace *space, uint64_t address) {
    const Allocation *nearest = NULL;
    uint64_t least = SPACING / 4;
    for (int64_t i = 0; i < space->count; i++) {
        const Allocation *a = &space->allocations[i];
        uint64_t end = a->start + a->bytes;
        uint64_t distance = address < a->start ? a->start - address : MAX(address, end) - end;
        if (distance < least) {
            least = distance;
            nearest = a;
        }
    }
    return nearest;
}
