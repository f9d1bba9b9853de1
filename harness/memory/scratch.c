#include "memory/scratch.h"

#include <stdlib.h>

#include "base/pool.h"

/* The least size of a region that pieces share. */
enum { SHARED_REGION = 4 << 20 };

void scratch_begin(Scratch *scratch, const Poison *poison, const Case *c) {
    scratch->regions_in_use = scratch->piece_count = 0;
    scratch->poison = *poison;
    scratch->guard = guard_for_allocations(c);
}

static Region *next_region(Scratch *s, size_t bytes) {
    if (s->regions_in_use == s->region_count) {
        Region *grown = array_grow(s->regions, s->region_count, &s->region_capacity, sizeof *grown);
        if (!grown)
            return NULL;
        s->regions = grown;
        s->regions[s->region_count++] = (Region){0};
    }
    if (!region_reserve(s->device, &s->regions[s->regions_in_use], bytes))
        return NULL;
    return &s->regions[s->regions_in_use++];
}

static bool find_room(Scratch *s, size_t bytes, GuardedBlock *piece) {
    if (s->piece_count < GUARDED_PIECES) {
        const Region *own = next_region(s, block_region_size(bytes, s->guard));
        if (!own)
            return false;
        *piece = block_in(own, bytes, s->guard);
        s->shared_used = own->size;
        return true;
    }
    if (s->shared_used + block_room(bytes) > s->regions[s->regions_in_use - 1].size) {
        if (!next_region(s, MAX(block_room(bytes), SHARED_REGION)))
            return false;
        s->shared_used = 0;
    }
    *piece = block_at(s->regions[s->regions_in_use - 1].data + s->shared_used, bytes);
    s->shared_used += block_room(bytes);
    return true;
}

void *scratch_take(Scratch *s, size_t bytes, bool poisoned) {
    GuardedBlock *grown = array_grow(s->pieces, s->piece_count, &s->piece_capacity, sizeof *grown);
    if (!grown)
        return NULL;
    s->pieces = grown;
    GuardedBlock *piece = &s->pieces[s->piece_count];
    if (bytes > (size_t)MAX_ELEMENTS || !find_room(s, bytes + bytes % 2, piece))
        return NULL;
    s->piece_count++;
    if (!poisoned)
        return piece->data;
    piece->canary = canary_pattern(&s->poison, SCRATCH, F32);
    block_write_canaries(piece, s->device);
    s->device->fill(s->device, piece->data, poison_pattern(&s->poison, SCRATCH, F32), piece->bytes);
    return piece->data;
}

bool scratch_download(Scratch *s) {
    size_t needed = (size_t)s->piece_count * 2 * LONGEST_BORDER;
    if (needed > s->readback_size) {
        s->device->staging_free(s->device, s->readback);
        s->readback = s->device->staging_take(s->device, 4 * needed);
        s->readback_size = s->readback ? 4 * needed : 0;
    }
    if (needed > s->readback_size)
        return false;
    for (int64_t i = 0; i < s->piece_count; i++)
        block_download_canaries(&s->pieces[i], s->device, s->readback + i * 2 * LONGEST_BORDER);
    return true;
}

bool scratch_inspect(const Scratch *s, Failure *damage) {

    for (int64_t i = 0; i < s->piece_count; i++) {
        const GuardedBlock *p = &s->pieces[i];
        int64_t offset = 0;
        if (!block_is_overrun(p, &offset))
            continue;
        *damage = (Failure){.check = CHECK_MEMORY, .symptom = SAW_OVERRUN, .tensor = NO_TENSOR};
        SET_TEXT(damage->message, "scratch block %s (%s bytes) was written %s%s",
                 count_text(i + 1).text, count_text((int64_t)p->bytes).text,
                 describe_outside(offset, p->bytes, 1).text, describe_reach(p, offset, 1).text);
        return false;
    }
    return true;
}

void scratch_free(Scratch *s) {
    for (int64_t i = 0; i < s->region_count; i++)
        s->device->unmap(s->device, &s->regions[i]);
    s->device->staging_free(s->device, s->readback);
    free(s->regions);
    free(s->pieces);
    *s = (Scratch){.device = s->device};
}
