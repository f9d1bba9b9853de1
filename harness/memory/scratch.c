#include "memory/scratch.h"

#include <stdlib.h>

#include "checks/failure_text.h"

enum {
    ALIGNMENT = 256,
    BORDER = 256,
    LONGEST_BORDER = ALIGNMENT + BORDER,
    SHARED_REGION = 4 << 20
};

void scratch_begin(Scratch *scratch, const Poison *poison, const Case *c) {
    scratch->regions_in_use = scratch->piece_count = 0;
    scratch->poison = *poison;
    scratch->guard_start = c->options & OPT_GUARD_START;
    scratch->unguarded = c->unguarded == case_tensors(c, 0);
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

static bool find_room(Scratch *s, size_t bytes, Piece *piece) {
    size_t padded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    size_t room = padded + 2 * (size_t)BORDER;
    *piece = (Piece){.bytes = bytes, .before = BORDER, .after = padded - bytes + BORDER};
    if (s->piece_count < GUARDED_PIECES) {
        const Region *own = next_region(s, room + (s->unguarded ? 2 * (size_t)WIDE_BORDER : 0));
        if (!own)
            return false;
        piece->data = s->unguarded     ? own->data + WIDE_BORDER
                      : s->guard_start ? own->data
                                       : own->data + own->size - padded;
        *(s->guard_start ? &piece->before : &piece->after) -= s->unguarded ? 0 : BORDER;
        s->shared_used = own->size;
        return true;
    }
    if (s->shared_used + room > s->regions[s->regions_in_use - 1].size) {
        if (!next_region(s, MAX(room, SHARED_REGION)))
            return false;
        s->shared_used = 0;
    }
    piece->data = s->regions[s->regions_in_use - 1].data + s->shared_used + BORDER;
    s->shared_used += room;
    return true;
}

void *scratch_take(Scratch *s, size_t bytes, bool poisoned) {
    Piece *grown = array_grow(s->pieces, s->piece_count, &s->piece_capacity, sizeof *grown);
    if (!grown)
        return NULL;
    s->pieces = grown;
    Piece *piece = &s->pieces[s->piece_count];
    if (bytes > (size_t)MAX_ELEMENTS || !find_room(s, bytes + bytes % 2, piece))
        return NULL;
    s->piece_count++;
    if (!poisoned)
        return piece->data;
    uint16_t canary = canary_pattern(&s->poison, NO_TENSOR);
    s->device->fill(s->device, piece->data - piece->before, canary, piece->before);
    s->device->fill(s->device, piece->data, poison_pattern(&s->poison, NO_TENSOR), piece->bytes);
    s->device->fill(s->device, piece->data + piece->bytes, canary, piece->after);
    return piece->data;
}

bool scratch_download(Scratch *s) {
    size_t needed = (size_t)s->piece_count * 2 * LONGEST_BORDER;
    if (needed > s->readback_size) {
        s->device->staging_free(s->device, s->readback);
        s->readback = s->device->staging_take(s->device, 4 * needed);
        s->readback_size = s->readback ? 4 * needed : 0;
    }
    char *readback = s->readback;
    for (int64_t i = 0; readback && i < s->piece_count;
         i++, readback += 2 * (size_t)LONGEST_BORDER) {
        Piece *p = &s->pieces[i];
        p->seen_before = s->device->download(s->device, readback, p->data - p->before, p->before);
        p->seen_after =
            s->device->download(s->device, readback + LONGEST_BORDER, p->data + p->bytes, p->after);
    }
    return needed <= s->readback_size;
}

bool scratch_inspect(const Scratch *s, Failure *damage) {
    uint16_t canaries[LONGEST_BORDER / 2];
    fill_pattern(canaries, canary_pattern(&s->poison, NO_TENSOR), sizeof canaries);
    for (int64_t i = 0; i < s->piece_count; i++) {
        const Piece *p = &s->pieces[i];
        size_t past = first_change(p->seen_after, (const char *)canaries, p->after);
        size_t ahead = first_change(p->seen_before, (const char *)canaries, p->before);
        if (past == p->after && ahead == p->before)
            continue;
        int64_t offset =
            past < p->after ? (int64_t)(p->bytes + past) : (int64_t)ahead - (int64_t)p->before;
        *damage = (Failure){.check = CHECK_MEMORY, .symptom = SAW_OVERRUN, .tensor = NO_TENSOR};
        SET_TEXT(damage->message, "scratch block %s (%s bytes) was written %s",
                 count_text(i + 1).text, count_text((int64_t)p->bytes).text,
                 describe_outside(offset, p->bytes, 1).text);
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
