/* It follows the events since the access, and keeps track of the threads and flags that come after
 * it. A barrier passes that on among its threads, and a flag from its writer to its readers. */
#include "emulator/races/trace_order.h"

#include <string.h>

/* How far an access is known to have got, for one thread or flag. */
typedef enum { NOT_AFTER, AFTER, AFTER_BLOCK_FENCE, AFTER_DEVICE_FENCE, LEVEL_COUNT } Level;

/* A lock for each thread of a block, a few times over. */
enum { MOST_FLAGS = 4 * MOST_THREADS };

typedef struct {
    Level of_all;
    Level highest;
    LaneSet at_least[LEVEL_COUNT][MOST_WARPS];
    uint8_t of_barrier[BARRIER_COUNT];
} BlockState;

typedef struct {
    Order *order;
    AccessRecord earlier;
    uint64_t address;
    unsigned thread;
    bool needs_fence;
    int64_t source_block;
    BlockState block;
    int flag_count;
    uint64_t flags[MOST_FLAGS];
    uint8_t flag_levels[MOST_FLAGS];
} Trace;

static Level level_of(const BlockState *block, int warp, LaneSet lanes) {
    Level level = block->highest;
    while (level > block->of_all && !(block->at_least[level][warp] & lanes))
        level--;
    return level;
}

static void raise_lanes(BlockState *block, int warp, LaneSet lanes, Level level) {
    if (lanes)
        block->highest = MAX(block->highest, level);
    for (; level > NOT_AFTER; level--)
        block->at_least[level][warp] |= lanes;
}

static int place_of_flag(Trace *t, uint64_t address) {
    int at = 0;
    while (at < t->flag_count && t->flags[at] != address)
        at++;
    t->order->events_searched += at;
    return at;
}

static void write_flag(Trace *t, const Event *event) {
    Level level = level_of(&t->block, event->warp, event->lanes);
    if (level && event->about == t->address) /* all threads see one word change in one order */
        level = AFTER_DEVICE_FENCE;
    if (!level || (level == AFTER && event->may_be_data))
        return;
    int at = place_of_flag(t, event->about);
    t->order->is_exhausted |= at == MOST_FLAGS;
    if (at == MOST_FLAGS)
        return;
    t->flag_levels[at] = at == t->flag_count ? level : MAX(t->flag_levels[at], level);
    t->flags[at] = event->about;
    t->flag_count += at == t->flag_count;
}

static void read_flag(Trace *t, const Event *event, bool is_in_source_block) {
    int at = place_of_flag(t, event->about);
    Level needed = is_in_source_block ? AFTER_BLOCK_FENCE : AFTER_DEVICE_FENCE;
    if (at < t->flag_count && (!t->needs_fence || t->flag_levels[at] >= needed))
        raise_lanes(&t->block, event->warp, event->lanes, t->flag_levels[at]);
}

static void follow_event(Trace *t, const Event *event, bool is_in_source_block) {
    BlockState *block = &t->block;
    LaneSet after = block->of_all ? ALL_LANES : block->at_least[AFTER][event->warp];
    Level level = level_of(block, event->warp, event->lanes);
    switch ((EventKind)event->kind) {
    case WHOLE_BLOCK_MEETS:
        block->of_all = block->highest;
        break;
    case LANES_MEET:
        raise_lanes(block, event->warp, event->lanes, level);
        break;
    case LANES_ARRIVE:
        block->of_barrier[event->about] = MAX(block->of_barrier[event->about], level);
        break;
    case LANES_DEPART:
        raise_lanes(block, event->warp, event->lanes, block->of_barrier[event->about]);
        break;
    case BLOCK_FENCE:
        raise_lanes(block, event->warp, event->lanes & after, AFTER_BLOCK_FENCE);
        break;
    case DEVICE_FENCE:
        raise_lanes(block, event->warp, event->lanes & after, AFTER_DEVICE_FENCE);
        break;
    case FLAG_ACCESS:
        if (event->writes)
            write_flag(t, event);
        if (event->reads)
            read_flag(t, event, is_in_source_block);
        break;
    }
}

static int64_t first_event_from(const Order *order, int64_t low, int64_t high, uint32_t time) {
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (order->events[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns whether it is the current block, and the thread in question comes after the access. */
static bool follow_block(Trace *t, int64_t number) {
    Order *order = t->order;
    bool is_current = number == order->block_count - 1;
    bool is_source = number == t->source_block;
    int64_t at = order->blocks[number].first_event;
    int64_t end = is_current ? order->event_count : order->blocks[number + 1].first_event;
    order->events_searched++;
    if (at == end)
        return false;
    memset(&t->block, 0, sizeof t->block);
    if (is_source) {
        at = first_event_from(order, at, end, t->earlier.time);
        raise_lanes(&t->block, t->earlier.thread / LANES, 1U << t->earlier.thread % LANES, AFTER);
    }
    for (; at < end; at++) {
        order->events_searched++;
        if (!t->block.highest && order->events[at].kind != FLAG_ACCESS)
            continue;
        follow_event(t, &order->events[at], is_source);
        if (is_current && level_of(&t->block, (int)t->thread / LANES, 1U << t->thread % LANES))
            return true;
    }
    return false;
}

/* Mostly the current block reads the very flag that the source wrote. Only a reduction in several
 * steps needs the blocks between. */
static bool reaches_thread(Trace *t, bool needs_fence) {
    int64_t current = t->order->block_count - 1;
    t->needs_fence = needs_fence;
    t->flag_count = 0;
    bool is_reached = follow_block(t, t->source_block);
    if (t->source_block == current || !t->flag_count)
        return is_reached;
    int direct_flags = t->flag_count;
    if (follow_block(t, current))
        return true;
    t->flag_count = direct_flags;
    for (int64_t number = t->source_block + 1; number <= current; number++)
        is_reached = follow_block(t, number);
    return is_reached;
}

Ordering trace_order(Order *order, AccessRecord earlier, uint64_t address, unsigned thread) {
    Trace t; /* its lists are long, and need no clearing */
    t.order = order;
    t.earlier = earlier;
    t.address = address;
    t.thread = thread;
    t.source_block = order_block_at(order, earlier.time);
    if (reaches_thread(&t, true))
        return ORDERED;
    return reaches_thread(&t, false) ? ORDERED_BUT_FOR_A_FENCE : UNORDERED;
}
