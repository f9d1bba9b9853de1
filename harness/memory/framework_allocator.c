#include "memory/framework_allocator.h"

#include <pthread.h>

#include "checks/failure_text.h"

/* Libraries expect the alignment of cudaMalloc, so canaries fill what is left before the guard. */
enum { ALIGNMENT = 256, BORDER = 256, LONGEST_BORDER = ALIGNMENT + BORDER };

/* Freed blocks wait for the end of the call, unless they pile up this far. */
enum { MOST_WAITING = 256 };
static const size_t MOST_WAITING_BYTES = (size_t)4 << 30;

typedef struct {
    Region region;
    enum { IDLE, TAKEN, WAITING } state;
    char *data;
    size_t bytes, before, after;
    uint16_t canary;
} Block;

static struct {
    pthread_mutex_t lock;
    Device *device;
    Block *blocks;
    int64_t count, capacity;
    char *readback;
    Poison poison;
    bool guard_start, unguarded, damaged;
    bool inspected; /* which a call that fails is not */
    Failure damage;
} heap = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Canaries come back for this many blocks at a time. */
enum { BATCH = 64 };

static void inspect_block(const Block *b, const char *seen) {
    uint16_t canaries[LONGEST_BORDER / 2];
    fill_pattern(canaries, b->canary, sizeof canaries);
    size_t ahead = first_change(seen, (const char *)canaries, b->before);
    size_t past = first_change(seen + LONGEST_BORDER, (const char *)canaries, b->after);
    if (heap.damaged || (ahead == b->before && past == b->after))
        return;
    int64_t offset =
        past < b->after ? (int64_t)(b->bytes + past) : (int64_t)ahead - (int64_t)b->before;
    heap.damaged = true;
    heap.damage = (Failure){.check = CHECK_MEMORY, .symptom = SAW_OVERRUN, .tensor = NO_TENSOR};
    SET_TEXT(heap.damage.message, "a tensor that it allocated (%s bytes) was written %s",
             count_text((int64_t)b->bytes).text, describe_outside(offset, b->bytes, 1).text);
}

/* Looks at every canary and mends it, and makes the blocks that wait ready for use. */
static void sweep(void) {
    Device *device = heap.device;
    for (int64_t first = 0; first < heap.count; first += BATCH) {
        Block *blocks = heap.blocks + first;
        int64_t count = MIN(BATCH, heap.count - first);
        for (int64_t i = 0; i < count; i++) {
            const Block *b = &blocks[i];
            if (b->state == IDLE)
                continue;
            device->download(device, heap.readback + 2 * i * LONGEST_BORDER, b->data - b->before,
                             b->before);
            device->download(device, heap.readback + (2 * i + 1) * LONGEST_BORDER,
                             b->data + b->bytes, b->after);
            device->fill(device, b->data - b->before, b->canary, b->state == TAKEN ? b->before : 0);
            device->fill(device, b->data + b->bytes, b->canary, b->state == TAKEN ? b->after : 0);
        }
        device->settle(device);
        for (int64_t i = 0; i < count; i++) {
            if (blocks[i].state != IDLE)
                inspect_block(&blocks[i], heap.readback + 2 * i * LONGEST_BORDER);
            blocks[i].state = blocks[i].state == TAKEN ? TAKEN : IDLE;
            if (blocks[i].state == IDLE && blocks[i].region.size > 64 << 20)
                device->unmap(device, &blocks[i].region);
        }
    }
}

static Block *find_block(size_t room) {
    int64_t waiting = 0;
    size_t waiting_bytes = 0;
    for (int64_t i = 0; i < heap.count; i++) {
        waiting += heap.blocks[i].state == WAITING;
        waiting_bytes += heap.blocks[i].state == WAITING ? heap.blocks[i].bytes : 0;
    }
    if ((waiting >= MOST_WAITING || waiting_bytes >= MOST_WAITING_BYTES) &&
        !heap.device->finish(heap.device))
        sweep();
    Block *found = NULL;
    for (int64_t i = 0; i < heap.count && !(found && found->region.size >= room); i++)
        found = heap.blocks[i].state == IDLE ? &heap.blocks[i] : found;
    Block *grown =
        found ? NULL : array_grow(heap.blocks, heap.count, &heap.capacity, sizeof *grown);
    if (grown) {
        heap.blocks = grown;
        found = memset(&grown[heap.count++], 0, sizeof *found);
    }
    return found && region_reserve(heap.device, &found->region, room) ? found : NULL;
}

static void *take(size_t bytes) {
    size_t padded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    size_t margin = heap.unguarded ? WIDE_BORDER : 0;
    Block *b = find_block(padded + 2 * (BORDER + margin));
    if (!b)
        return NULL;
    bool at_start = heap.guard_start || heap.unguarded;
    *b = (Block){b->region,
                 TAKEN,
                 b->region.data + (at_start ? margin : b->region.size - padded),
                 bytes,
                 at_start && !margin ? 0 : BORDER,
                 padded - bytes + (at_start ? BORDER : 0),
                 canary_pattern(&heap.poison, NO_TENSOR)};
    /* An output's poison, so that what is never written here shows as that in the output. */
    bool zeroed = heap.poison.zeroed_outputs & TENSOR(NO_TENSOR);
    Device *device = heap.device;
    device->fill(device, b->data - b->before, b->canary, b->before);
    device->fill(device, b->data,
                 zeroed ? 0 : poison_pattern(&(Poison){.finite = heap.poison.finite}, Y), bytes);
    device->fill(device, b->data + bytes, b->canary, b->after);
    device->settle(device);
    return b->data;
}

void *heap_take(size_t bytes) {
    pthread_mutex_lock(&heap.lock);
    if (!heap.device) {
        heap.device = cuda_open(&(Machine){0}, &(Error){0});
        heap.readback =
            heap.device ? heap.device->staging_take(heap.device, 2 * BATCH * LONGEST_BORDER) : NULL;
    }
    void *data =
        heap.readback && bytes && bytes <= (size_t)MAX_ELEMENTS ? take(bytes + bytes % 2) : NULL;
    pthread_mutex_unlock(&heap.lock);
    return data;
}

void heap_give_back(const void *data) {
    pthread_mutex_lock(&heap.lock);
    for (int64_t i = 0; i < heap.count; i++)
        if (heap.blocks[i].state == TAKEN && heap.blocks[i].data == data)
            heap.blocks[i].state = WAITING;
    pthread_mutex_unlock(&heap.lock);
}

void heap_begin(const Poison *poison, const Case *c) {
    pthread_mutex_lock(&heap.lock);
    if (heap.readback && !heap.inspected && !heap.device->finish(heap.device))
        sweep();
    heap.poison = *poison;
    heap.guard_start = c->options & OPT_GUARD_START;
    heap.unguarded = c->unguarded == case_tensors(c, 0);
    heap.damaged = heap.inspected = false;
    pthread_mutex_unlock(&heap.lock);
}

bool heap_in_use(void) {
    return heap.count > 0;
}

bool heap_inspect(Failure *damage) {
    pthread_mutex_lock(&heap.lock);
    sweep();
    heap.inspected = true;
    if (heap.damaged)
        *damage = heap.damage;
    bool clean = !heap.damaged;
    pthread_mutex_unlock(&heap.lock);
    return clean;
}
