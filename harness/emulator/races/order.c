#include "emulator/races/order.h"

#include <stdlib.h>

/* Most of a gigabyte. */
enum { MOST_EVENTS = 1 << 25 };

static void tick(Order *order) {
    order->is_exhausted |= ++order->now == UINT32_MAX;
}

bool order_begin_launch(Order *order) {
    bool starts_again = order->now > UINT32_MAX / 4;
    if (starts_again)
        *order = (Order){.events = order->events,
                         .blocks = order->blocks,
                         .event_capacity = order->event_capacity,
                         .block_capacity = order->block_capacity};
    order->launch_start = ++order->now;
    order->event_count = order->block_count = order->events_searched = 0;
    order->is_exhausted = false;
    return starts_again;
}

/* Without signals, what a block did between its barriers orders nothing that comes later. */
static void forget_unneeded_events(Order *order) {
    if (order->block_count && !order->block_has_signals)
        order->event_count = order->blocks[order->block_count - 1].first_event;
}

void order_begin_block(Order *order) {
    forget_unneeded_events(order);
    tick(order);
    order->block_start = order->barrier_time = order->now;
    order->block_has_signals = false;
    BlockRecord *grown =
        array_grow(order->blocks, order->block_count, &order->block_capacity, sizeof *grown);
    order->is_exhausted |= !grown;
    if (!grown)
        return;
    order->blocks = grown;
    grown[order->block_count++] = (BlockRecord){order->now, (uint32_t)order->event_count};
}

static bool repeats_last_event(const Order *order, const Event *event) {
    if (!order->event_count)
        return false;
    const Event *last = &order->events[order->event_count - 1];
    return last->time >= order->block_start && last->kind == event->kind &&
           last->warp == event->warp && last->lanes == event->lanes &&
           last->about == event->about && last->reads == event->reads &&
           last->writes == event->writes && last->may_be_data == event->may_be_data;
}

void order_note(Order *order, Event event) {
    if (event.kind == WHOLE_BLOCK_MEETS)
        forget_unneeded_events(order);
    order->block_has_signals |= event.kind >= BLOCK_FENCE;
    order->event_count -= repeats_last_event(order, &event);
    event.time = order->now;
    tick(order);
    if (event.kind == WHOLE_BLOCK_MEETS)
        order->barrier_time = order->now;
    Event *grown = NULL;
    if (order->event_count < MOST_EVENTS)
        grown = array_grow(order->events, order->event_count, &order->event_capacity, sizeof event);
    order->is_exhausted |= !grown;
    if (!grown)
        return;
    order->events = grown;
    grown[order->event_count++] = event;
}

void order_note_whole_warp(Order *order, int warp) {
    order_note(order, (Event){.kind = LANES_MEET, .warp = (uint8_t)warp, .lanes = ALL_LANES});
    order->warp_time[warp] = order->now;
}

int64_t order_block_at(const Order *order, uint32_t time) {
    int64_t low = 0;
    for (int64_t high = order->block_count; high - low > 1;) {
        int64_t middle = (low + high) / 2;
        if (order->blocks[middle].start_time <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

void order_free(Order *order) {
    free(order->events);
    free(order->blocks);
    *order = (Order){0};
}
