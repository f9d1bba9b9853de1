#include "memory/guarded_block.h"

#include "model/case_tensors.h"

Guard guard_for_allocations(const Case *c) {
    if (c->unguarded && c->unguarded == case_tensors(c, 0))
        return NO_GUARD;
    return case_has(c, OPT_GUARD_START) ? GUARD_START : GUARD_END;
}

static size_t aligned(size_t bytes) {
    return (bytes + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
}

size_t block_room(size_t bytes) {
    return aligned(bytes) + 2 * BLOCK_BORDER;
}

size_t block_region_size(size_t bytes, Guard guard) {
    return block_room(bytes) + (guard == NO_GUARD ? 2 * WIDE_BORDER : 0);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the block is written through it
GuardedBlock block_at(char *room, size_t bytes) {
    return (GuardedBlock){.data = room + BLOCK_BORDER,
                          .bytes = bytes,
                          .before = BLOCK_BORDER,
                          .after = aligned(bytes) - bytes + BLOCK_BORDER};
}

GuardedBlock block_in(const Region *region, size_t bytes, Guard guard) {
    GuardedBlock block = block_at(region->data, bytes);
    if (guard == NO_GUARD) {
        block.data = region->data + WIDE_BORDER;
    } else if (guard == GUARD_START) {
        block.data = region->data;
        block.before = 0;
    } else {
        block.data = region->data + region->size - aligned(bytes);
        block.after -= BLOCK_BORDER;
    }
    return block;
}

void block_write_canaries(const GuardedBlock *block, Device *device) {
    device->fill(device, block->data - block->before, block->canary, block->before);
    device->fill(device, block->data + block->bytes, block->canary, block->after);
}

void block_download_canaries(GuardedBlock *block, Device *device, char *readback) {
    block->seen_before =
        device->download(device, readback, block->data - block->before, block->before);
    block->seen_after = device->download(device, readback + LONGEST_BORDER,
                                         block->data + block->bytes, block->after);
}

/* The offset of the first byte that is not the canary's, or `bytes`. */
static size_t first_changed(const char *seen, size_t bytes, uint16_t canary) {
    /* A stretch that starts with the canary, and equals itself moved along by one, is all canary.
     * An empty one lies on a guard page, where even comparing nothing is slow. */
    const size_t width = sizeof canary;
    if (bytes >= width && memcmp(seen, &canary, width) == 0 &&
        memcmp(seen, seen + width, bytes - width) == 0)
        return bytes;
    size_t at = 0;
    while (at < bytes && seen[at] == ((const char *)&canary)[at % width])
        at++;
    return at;
}

bool block_is_overrun(const GuardedBlock *block, int64_t *offset) {
    size_t past = first_changed(block->seen_after, block->after, block->canary);
    size_t ahead = first_changed(block->seen_before, block->before, block->canary);
    if (past < block->after)
        *offset = (int64_t)(block->bytes + past);
    else
        *offset = (int64_t)ahead - (int64_t)block->before;
    return past < block->after || ahead < block->before;
}

Text describe_reach(const GuardedBlock *block, int64_t offset, size_t element_size) {
    bool is_past = offset >= 0;
    const char *seen = is_past ? block->seen_after : block->seen_before;
    size_t bytes = is_past ? block->after : block->before;
    size_t end = bytes;
    while (end > 0 && seen[end - 1] == ((const char *)&block->canary)[(end - 1) % 2])
        end--;
    /* Before the start, the first change is the farthest too. */
    size_t reach = is_past ? end : (size_t)-offset;
    size_t first = is_past ? (size_t)offset - block->bytes : reach - 1;
    Text text = {""};
    if ((reach - 1) / element_size > first / element_size)
        SET_TEXT(text.text, ", and on to %s",
                 count_text((int64_t)((reach - 1) / element_size + 1)).text);
    if (reach + element_size > bytes)
        APPEND(text.text, " at least");
    return text;
}
