#include "emulator/races/find_races.h"

typedef struct {
    Order *order;
    const WarpAccess *access;
    uint32_t floor; /* each block has shared memory of its own */
    Race *race;
} Search;

static Search search_for(Order *order, const WarpAccess *access, Race *race) {
    return (Search){order, access, access->is_shared ? order->block_start : order->launch_start,
                    race};
}

static inline bool is_suspect(const Search *s, AccessRecord earlier, AccessRecord now) {
    return may_be_unordered(s->order, earlier, now.thread, s->floor);
}

/* Two volatile accesses do race, or a warp that counts on running in step would pass. */
static bool are_both_atomic(const Order *order, AccessRecord earlier, AccessRecord now) {
    Strength weaker = MIN(earlier.strength, now.strength);
    Strength stronger = MAX(earlier.strength, now.strength);
    if (stronger == BLOCK_ATOMIC_ACCESS && earlier.time < order->block_start)
        return false;
    return weaker >= VOLATILE_ACCESS && stronger >= ATOMIC_ACCESS;
}

static Ordering ordering_of(const Search *s, AccessRecord earlier, AccessRecord now) {
    uint64_t address = s->access->allocation->start + s->access->offsets[now.thread % LANES];
    return trace_order(s->order, earlier, address, now.thread);
}

/* A load needs no fence behind it: it is over once its value has been used. */
static bool races_with(const Search *s, AccessRecord earlier, bool is_read, AccessRecord now) {
    if (are_both_atomic(s->order, earlier, now))
        return false;
    Ordering ordering = ordering_of(s, earlier, now);
    if (ordering == ORDERED || (ordering == ORDERED_BUT_FOR_A_FENCE && is_read))
        return false;
    *s->race = (Race){earlier, now, s->access->offsets[now.thread % LANES], ordering != UNORDERED};
    return true;
}

/* Of many readers, a later write most likely races with the oldest, or one of another warp. */
static inline void keep_reader(const Search *s, ShadowCell *cell, AccessRecord now) {
    if (!is_suspect(s, cell->reads[0], now))
        cell->reads[0] = now;
    else if (cell->reads[1].time < s->order->barrier_time ||
             cell->reads[1].thread / LANES == cell->reads[0].thread / LANES)
        cell->reads[1] = now;
}

static inline bool read_races(const Search *s, ShadowCell *cell, AccessRecord now) {
    if (is_suspect(s, cell->write, now) && !cell->write.is_repeated &&
        races_with(s, cell->write, false, now))
        return true;
    if (is_suspect(s, cell->atomic, now) && races_with(s, cell->atomic, false, now))
        return true;
    keep_reader(s, cell, now);
    return false;
}

/* Atomics have a record of their own, or the first would hide the plain store that cleared their
 * sum. The oldest is kept, but of one warp's the last, since its first lane often reads the sum. */
static inline void keep_atomic(const Search *s, ShadowCell *cell, AccessRecord now) {
    bool is_of_this_warp = cell->atomic.time >= s->order->block_start &&
                           cell->atomic.thread / LANES == now.thread / LANES;
    if (is_of_this_warp || !is_suspect(s, cell->atomic, now))
        cell->atomic = now;
}

static inline bool write_races(const Search *s, ShadowCell *cell, AccessRecord now, bool changes) {
    bool is_atomic = now.strength >= ATOMIC_ACCESS;
    bool has_rival = is_suspect(s, cell->write, now);
    /* Threads may all store one value, and each then read it. Such a store counts as a read, so
     * that a later change still races with it. */
    if (has_rival && !changes && !is_atomic && ordering_of(s, cell->write, now) != ORDERED) {
        cell->write.is_repeated = true;
        return read_races(s, cell, now);
    }
    if (is_suspect(s, cell->atomic, now) && races_with(s, cell->atomic, false, now))
        return true;
    if (has_rival && races_with(s, cell->write, false, now))
        return true;
    for (int i = 0; i < COUNT_OF(cell->reads); i++)
        if (is_suspect(s, cell->reads[i], now) && races_with(s, cell->reads[i], true, now))
            return true;
    if (is_atomic)
        keep_atomic(s, cell, now);
    else if (now.strength == PLAIN_ACCESS) /* what follows it follows all that it did */
        *cell = (ShadowCell){.write = now};
    else
        cell->write = now;
    return false;
}

static inline bool any_races(Order *order, const WarpAccess *access, Race *race, bool writes) {
    const Search s = search_for(order, access, race);
    const Shadow shadow = access->allocation->shadow;
    size_t count = access->size >> shadow.cell_shift;
    AccessRecord now = {order->now, .strength = access->strength,
                        .instruction = (uint32_t)access->instruction};
    FOR_EACH_LANE(lane, access->lanes) {
        ShadowCell *cells = &shadow.cells[access->offsets[lane] >> shadow.cell_shift];
        now.thread = (unsigned)access->warp * LANES + lane;
        for (size_t i = 0; i < count; i++)
            if (writes ? write_races(&s, &cells[i], now, has_bit(access->changed, lane))
                       : read_races(&s, &cells[i], now))
                return true;
    }
    return false;
}

bool race_in_read(Order *order, const WarpAccess *access, Race *race) {
    return any_races(order, access, race, false);
}

bool race_in_write(Order *order, const WarpAccess *access, Race *race) {
    return any_races(order, access, race, true);
}

bool is_written_in_block(const Order *order, const WarpAccess *access) {
    const Shadow *shadow = &access->allocation->shadow;
    FOR_EACH_LANE(lane, access->lanes) {
        const ShadowCell *cell = &shadow->cells[access->offsets[lane] >> shadow->cell_shift];
        if (MAX(cell->write.time, cell->atomic.time) < order->block_start)
            return false;
    }
    return true;
}
