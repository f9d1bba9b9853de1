#include "memory/framework_allocator.h"

#include <pthread.h>

#include "base/pool.h"
#include "device/cuda.h"

/* An idle block that is larger than this is given back to the device. */
enum { LARGEST_KEPT = 64 << 20 };

/* Freed blocks wait for the end of the call, unless they pile up this far. */
enum { MOST_WAITING = 256 };
static const size_t MOST_WAITING_BYTES = (size_t)4 << 30;

typedef struct {
    Region region;
    enum { IDLE, TAKEN, WAITING } state;
    GuardedBlock guarded;
} Block;

static struct {
    pthread_mutex_t lock;
    Device *device;
    Block *blocks;
    int64_t count, capacity;
    char *readback;
    Poison poison;
    Guard guard;
    size_t refused_bytes;
    bool damaged;
    bool inspected; /* which a call that fails is not */
    Failure damage;
} heap = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Canaries come back for this many blocks at a time. */
enum { BATCH = 64 };

static void inspect_block(const GuardedBlock *block) {
    int64_t offset = 0;
    if (heap.damaged || !block_is_overrun(block, &offset))
        return;
    heap.damaged = true;
    heap.damage = (Failure){.check = CHECK_MEMORY, .symptom = SAW_OVERRUN, .tensor = NO_TENSOR};
    SET_TEXT(heap.damage.message, "a tensor that it allocated (%s bytes) was written %s",
             count_text((int64_t)block->bytes).text,
             describe_outside(offset, block->bytes, 1).text);
}

/* Looks at every canary and mends it, and makes the blocks that wait ready for use. */
static void sweep(void) {
    Device *device = heap.device;
    for (int64_t first = 0; first < heap.count; first += BATCH) {
        Block *blocks = heap.blocks + first;
        Block *end = blocks + MIN(BATCH, heap.count - first);
        for (Block *b = blocks; b < end; b++) {
            if (b->state != IDLE)
                block_download_canaries(&b->guarded, device,
                                        heap.readback + (b - blocks) * 2 * LONGEST_BORDER);
            if (b->state == TAKEN)
                block_write_canaries(&b->guarded, device);
        }
        device->settle(device);
        for (Block *b = blocks; b < end; b++) {
            if (b->state != IDLE)
                inspect_block(&b->guarded);
            if (b->state == WAITING)
                b->state = IDLE;
            if (b->state == IDLE && b->region.size > LARGEST_KEPT)
                device->unmap(device, &b->region);
        }
    }
}

static Block *find_block(size_t room) {
    int64_t waiting = 0;
    size_t waiting_bytes = 0;
    for (const Block *b = heap.blocks; b < heap.blocks + heap.count; b++)
        if (b->state == WAITING) {
            waiting++;
            waiting_bytes += b->guarded.bytes;
        }
    if ((waiting >= MOST_WAITING || waiting_bytes >= MOST_WAITING_BYTES) &&
        !heap.device->finish(heap.device))
        sweep();
    Block *found = NULL;
    for (int64_t i = 0; i < heap.count && !(found && found->region.size >= room); i++)
        if (heap.blocks[i].state == IDLE)
            found = &heap.blocks[i];
    Block *grown =
        found ? NULL : array_grow(heap.blocks, heap.count, &heap.capacity, sizeof *grown);
    if (grown) {
        heap.blocks = grown;
        found = memset(&grown[heap.count++], 0, sizeof *found);
    }
    return found && region_reserve(heap.device, &found->region, room) ? found : NULL;
}

static void *take(size_t bytes) {
    Block *b = find_block(block_region_size(bytes, heap.guard));
    if (!b)
        return NULL;
    b->state = TAKEN;
    b->guarded = block_in(&b->region, bytes, heap.guard);
    b->guarded.canary = canary_pattern(&heap.poison, SCRATCH, F32);
    /* An output's poison, so that what is never written here shows as that in the output. */
    bool zeroed = heap.poison.zeroed_outputs & TENSOR(SCRATCH);
    uint16_t pattern = zeroed ? 0 : poison_pattern(&(Poison){.finite = heap.poison.finite}, Y, F32);
    block_write_canaries(&b->guarded, heap.device);
    heap.device->fill(heap.device, b->guarded.data, pattern, bytes);
    heap.device->settle(heap.device);
    return b->guarded.data;
}

void *allocator_take(size_t bytes) {
    pthread_mutex_lock(&heap.lock);
    if (!heap.device) {
        heap.device = cuda_open(&(Machine){0}, &(bool){false}, &(Error){0});
        heap.readback =
            heap.device ? heap.device->staging_take(heap.device, 2 * BATCH * LONGEST_BORDER) : NULL;
    }
    void *data =
        heap.readback && bytes && bytes <= (size_t)MAX_ELEMENTS ? take(bytes + bytes % 2) : NULL;
    if (!data && bytes && bytes <= (size_t)MAX_ELEMENTS)
        heap.refused_bytes = bytes;
    pthread_mutex_unlock(&heap.lock);
    return data;
}

void allocator_give_back(const void *data) {
    pthread_mutex_lock(&heap.lock);
    for (int64_t i = 0; i < heap.count; i++)
        if (heap.blocks[i].state == TAKEN && heap.blocks[i].guarded.data == data)
            heap.blocks[i].state = WAITING;
    pthread_mutex_unlock(&heap.lock);
}

void allocator_begin(const Poison *poison, const Case *c) {
    pthread_mutex_lock(&heap.lock);
    if (heap.readback && !heap.inspected && !heap.device->finish(heap.device))
        sweep();
    heap.poison = *poison;
    heap.guard = guard_for_allocations(c);
    heap.damaged = heap.inspected = false;
    heap.refused_bytes = 0;
    pthread_mutex_unlock(&heap.lock);
}

size_t allocator_refused_bytes(void) {
    return heap.refused_bytes;
}

bool allocator_in_use(void) {
    return heap.count > 0;
}

bool allocator_inspect(Failure *damage) {
    pthread_mutex_lock(&heap.lock);
    sweep();
    heap.inspected = true;
    if (heap.damaged)
        *damage = heap.damage;
    bool clean = !heap.damaged;
    pthread_mutex_unlock(&heap.lock);
    return clean;
}
