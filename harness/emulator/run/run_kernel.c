#include "emulator/run/run_kernel.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/ptx/variables.h"
#include "emulator/run/report.h"
#include "emulator/run/run_warp.h"

enum { CACHE_LINE = 64 };

/* Hands out parts of the launch's memory. With no `base` it only adds up their sizes. */
typedef struct {
    char *base;
    size_t used;
} Carving;

static char *carve(Carving *carving, size_t bytes) {
    char *part = carving->base ? carving->base + carving->used : NULL;
    carving->used += (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    return part;
}

static void lay_out(Launch *launch, Carving *carving) {
    const Program *p = launch->program;
    launch->parameters.data = carve(carving, launch->parameters.bytes);
    for (int slot = DYNAMIC_SHARED_SLOT; slot < p->shared_slots; slot++)
        launch->shared[slot].data = carve(carving, launch->shared[slot].bytes);
    for (int w = 0; w < launch->warp_count; w++) {
        Warp *warp = &launch->warps[w];
        for (Bank bank = 0; bank < CONSTANTS; bank++)
            warp->banks[bank] = carve(carving, (size_t)p->bank_bytes[bank]);
        warp->banks[CONSTANTS] = p->constants;
        warp->local = carve(carving, LANES * (size_t)p->local_bytes);
        warp->number = w;
    }
}

static bool take_memory(Launch *launch) {
    Carving needed = {0};
    lay_out(launch, &needed);
    if (needed.used > launch->memory_size) {
        free(launch->memory);
        launch->memory = aligned_alloc(CACHE_LINE, needed.used);
        launch->memory_size = launch->memory ? needed.used : 0;
        if (!launch->memory)
            return false;
        memset(launch->memory, 0, needed.used);
    }
    lay_out(launch, &(Carving){.base = launch->memory});
    return true;
}

static void describe_memories(Launch *launch, size_t dynamic_shared_bytes) {
    const Program *p = launch->program;
    launch->parameters =
        (Allocation){PARAMETER_WINDOW, (size_t)p->parameter_bytes,
                     .name = "the kernel's parameters", .element_size = 1, .is_read_only = true};
    for (int slot = DYNAMIC_SHARED_SLOT; slot < p->shared_slots; slot++) {
        Allocation *shared = &launch->shared[slot];
        *shared = (Allocation){SHARED_WINDOW | shared_slot_address(slot), dynamic_shared_bytes,
                               .name = "dynamic shared memory", .element_size = 1};
        if (slot == DYNAMIC_SHARED_SLOT)
            continue;
        shared->bytes = (size_t)p->shared[slot].bytes;
        SET_TEXT(shared->name, "__shared__ %s", variable_name(p->shared[slot].name).text);
    }
    memset(launch->recent, 0, sizeof launch->recent);
}

static uint32_t *special(const Warp *warp, int which) {
    return (uint32_t *)warp->banks[SPECIAL_REGISTERS] + which * LANES;
}

static void split_position(const unsigned size[3], uint64_t number, uint32_t position[3]) {
    position[0] = (uint32_t)(number % size[0]);
    position[1] = (uint32_t)(number / size[0] % size[1]);
    position[2] = (uint32_t)(number / size[0] / size[1]);
}

static void set_special_registers(const Launch *launch, const Warp *warp) {
    for (unsigned lane = 0; lane < LANES; lane++) {
        LaneSet own = 1U << lane;
        uint32_t values[SPECIAL_COUNT] = {[LANE_NUMBER] = lane,
                                          [WARP_NUMBER] = (uint32_t)warp->number,
                                          [OWN_LANE] = own,
                                          [LANES_BELOW] = own - 1,
                                          [LANES_UP_TO] = own | (own - 1),
                                          [LANES_ABOVE] = ~(own | (own - 1)),
                                          [LANES_FROM] = ~(own - 1),
                                          [DYNAMIC_SHARED_BYTES] =
                                              (uint32_t)launch->shared[DYNAMIC_SHARED_SLOT].bytes};
        split_position(launch->block, (unsigned)warp->number * LANES + lane, &values[THREAD_X]);
        memcpy(&values[BLOCK_SIZE_X], launch->block, sizeof launch->block);
        memcpy(&values[GRID_SIZE_X], launch->grid, sizeof launch->grid);
        for (int which = 0; which < SPECIAL_COUNT; which++)
            special(warp, which)[lane] = values[which];
    }
}

static void begin_block(Launch *launch) {
    int64_t turn = launch->blocks_begun++;
    int threads = (int)(launch->block[0] * launch->block[1] * launch->block[2]);
    uint32_t position[3];
    split_position(launch->grid,
                   (uint64_t)(launch->is_reversed ? launch->block_count - 1 - turn : turn),
                   position);
    for (Warp *warp = launch->warps; warp < launch->warps + launch->warp_count; warp++) {
        for (int axis = 0; axis < 3; axis++)
            for (int lane = 0; lane < LANES; lane++)
                special(warp, BLOCK_X + axis)[lane] = position[axis];
        warp->live = warp->runnable = (LaneSet)low_bits(threads - warp->number * LANES);
        warp->exchanging = 0;
        warp->copy_count = 0;
        warp->has_polled = false;
        memset(warp->next, 0, sizeof warp->next);
        memset(warp->committed_groups, 0, sizeof warp->committed_groups);
    }
    int unwritten = has_bit(launch->options.defined, UNWRITTEN_SHARED) ? 0 : 0xff;
    for (int slot = DYNAMIC_SHARED_SLOT; slot < launch->program->shared_slots; slot++)
        memset(launch->shared[slot].data, unwritten, launch->shared[slot].bytes);
    for (int number = 0; number < BARRIER_COUNT; number++)
        if (launch->barriers[number].is_in_use)
            memset(&launch->barriers[number], 0, sizeof(Barrier));
    launch->live_warps = (uint32_t)low_bits(launch->warp_count);
    launch->block_start_steps = launch->steps;
    launch->idle_polls = 0;
    order_begin_block(&launch->order);
}

static void run_block(Launch *launch) {
    while (launch->live_warps && !is_over_budget(launch)) {
        bool any_ran = false;
        for (Warp *warp = launch->warps; warp < launch->warps + launch->warp_count; warp++)
            if (warp->runnable) {
                any_ran = true;
                run_warp(launch, warp);
            }
        if (!any_ran)
            report_deadlock(launch);
    }
}

void run_kernel(Launch *launch, const Program *program, const unsigned grid[3],
                const unsigned block[3], size_t dynamic_shared_bytes, void *const *arguments) {
    launch->program = program;
    memcpy(launch->grid, grid, sizeof launch->grid);
    memcpy(launch->block, block, sizeof launch->block);
    launch->block_count = (int64_t)grid[0] * grid[1] * grid[2];
    launch->blocks_begun = 0;
    launch->warp_count = (int)(block[0] * block[1] * block[2] + LANES - 1) / LANES;
    /* A block may wait for the one before it. */
    launch->is_reversed = launch->options.reverses_blocks && !program->has_polls;
    launch->touched_given = false;
    describe_memories(launch, dynamic_shared_bytes);
    if (!take_memory(launch)) {
        refuse(launch, "the emulator ran out of memory");
        return;
    }
    for (int64_t i = 0; i < program->parameter_count; i++)
        memcpy(launch->parameters.data + program->parameters[i].offset, arguments[i],
               (size_t)program->parameters[i].bytes);
    for (int w = 0; w < launch->warp_count; w++)
        set_special_registers(launch, &launch->warps[w]);
    if (order_begin_launch(&launch->order))
        shadow_free(&launch->shadow);
    shadow_begin_launch(&launch->shadow);
    while (launch->blocks_begun < launch->block_count && !is_over_budget(launch)) {
        begin_block(launch);
        run_block(launch);
    }
}

void launch_free(Launch *launch) {
    for (int w = 0; w < MOST_WARPS; w++) {
        free(launch->warps[w].copies);
        launch->warps[w] = (Warp){0};
    }
    free(launch->memory);
    launch->memory = NULL;
    launch->memory_size = 0;
    order_free(&launch->order);
    shadow_free(&launch->shadow);
}
