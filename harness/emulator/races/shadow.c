#include "emulator/races/shadow.h"

#include <stdlib.h>
#include <sys/mman.h>

void shadow_begin_launch(ShadowMemory *memory) {
    memory->launch++;
    memory->in_use = 0;
}

static void unmap(ShadowBuffer *buffer) {
    if (buffer->cells)
        munmap(buffer->cells, buffer->count * sizeof(ShadowCell));
    *buffer = (ShadowBuffer){0};
}

/* The pages of a large workspace that no thread touches then cost nothing. */
static ShadowBuffer *next_buffer(ShadowMemory *memory, size_t count) {
    if (memory->in_use == memory->count) {
        ShadowBuffer *grown =
            array_grow(memory->buffers, memory->count, &memory->capacity, sizeof *grown);
        if (!grown)
            return NULL;
        memory->buffers = grown;
        grown[memory->count++] = (ShadowBuffer){0};
    }
    ShadowBuffer *buffer = &memory->buffers[memory->in_use];
    if (buffer->count < count) {
        unmap(buffer);
        void *cells = mmap(NULL, 2 * count * sizeof(ShadowCell), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (cells == MAP_FAILED)
            return NULL;
        *buffer = (ShadowBuffer){cells, 2 * count};
    }
    memory->in_use++;
    return buffer;
}

static bool is_blank(const ShadowCell *cell) {
    return !cell->write.time && !cell->atomic.time && !cell->reads[0].time;
}

/* An access is aligned to its size, so one that a large cell recorded covered all its parts. */
bool shadow_prepare(ShadowMemory *memory, Allocation *allocation, size_t size) {
    Shadow old = allocation->shadow;
    int shift = __builtin_ctzll(size);
    bool is_in_use = old.launch == memory->launch;
    if (is_in_use && old.cell_shift <= shift)
        return true;
    size_t count = (allocation->bytes >> shift) + 1;
    ShadowBuffer *buffer = next_buffer(memory, count);
    if (!buffer)
        return false;
    allocation->shadow = (Shadow){memory->launch, buffer->cells, shift};
    for (size_t i = 0; is_in_use && i < count; i++) {
        const ShadowCell *whole = &old.cells[i >> (old.cell_shift - shift)];
        if (!is_blank(whole))
            buffer->cells[i] = *whole;
    }
    return true;
}

void shadow_free(ShadowMemory *memory) {
    for (int64_t i = 0; i < memory->count; i++)
        unmap(&memory->buffers[i]);
    free(memory->buffers);
    *memory = (ShadowMemory){.launch = memory->launch};
}
