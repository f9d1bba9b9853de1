#include "run/buffers.h"

#include "core/strided.h"

enum { BORDER = 512, WINDOW = 32 << 20, ALIGNMENT = 16 };

/* Without an image a tensor and its borders take three transfers, which only on a GPU cost much. */
enum { LEAST_BARE = 4 << 10, LEAST_BARE_ON_GPU = 1 << 20 };

uint16_t poison_pattern(const Dressing *dressing, Role role) {
    if (dressing->calm_outputs & ROLE(role))
        return 0;
    return dressing->finite ? 0x5a5a : role == NO_ROLE ? 0xfffb : 0xfffa;
}

uint16_t canary_pattern(const Dressing *dressing, Role role) {
    if (dressing->calm_borders & ROLE(role))
        return 0;
    return dressing->finite ? 0x5b10 + role : role == NO_ROLE ? 0xfff9 : 0x7ff0 + role;
}

static size_t round_up(size_t bytes, size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

static size_t image_size(const Buffer *buffer) {
    return round_up(buffer->before + image_body(buffer) + buffer->after, 64);
}

static size_t landing_size(const Buffer *buffer) {
    return round_up(buffer->before + (buffer->mirrored ? 0 : buffer->period) + buffer->after, 64);
}

Role buffers_written(const Buffers *b, Role stored) {
    FOR_EACH_ROLE (role, b->access.writes)
        if (role_storage(&b->problem->c, role) == stored)
            return role;
    return NO_ROLE;
}

/* In place, the input and the output each have one. */
static bool reserve_mirrors(Buffers *b, Role stored) {
    const Buffer *buffer = &b->of[stored];
    Role written = buffers_written(b, stored);
    /* A += would need two for one role. */
    if (!b->uses_mirrors || !buffer->bare ||
        (written == stored && (b->access.reads & ROLE(stored))))
        return false;
    FOR_EACH_ROLE (role, ROLE(stored) | (written == NO_ROLE ? 0 : ROLE(written)))
        if (!mirror_reserve(&b->mirrors[role], b->device, buffer->tensor.data, buffer->bytes))
            return false;
    return true;
}

static bool place(Buffers *b, Role role) {
    const Problem *p = b->problem;
    Buffer *buffer = &b->of[role];
    Region *region = &b->regions[role];
    size_t size = DTYPES[role_dtype(&p->c, p->conventions, role)].size;
    *buffer = (Buffer){.tensor = role_tensor(&p->c, p->conventions, role)};
    buffer->block = p->c.tile ? role_tensor(&p->block, p->conventions, role) : buffer->tensor;
    buffer->bytes = buffer->period = (size_t)tensor_span(&buffer->tensor) * size;
    if (buffer->block.shape[0] != buffer->tensor.shape[0])
        buffer->period = (size_t)(buffer->block.shape[0] * buffer->block.strides[0]) * size;

    /* A dense tensor needs no image, unless the stream will be held: a copy from memory that is not
     * staging would wait for it. */
    buffer->bare = buffer->period == buffer->bytes &&
                   buffer->bytes >= (b->device->stream ? LEAST_BARE_ON_GPU : LEAST_BARE) &&
                   !p->c.pad[role] && !(p->c.channels_last & ROLE(role)) &&
                   !(p->c.options & OPT_STREAM);
    /* An unaligned tensor starts an odd number of elements from a 16-byte boundary. */
    bool unaligned = p->c.unaligned & ROLE(role);
    bool unguarded = p->c.unguarded & ROLE(role);
    size_t border = unguarded ? WIDE_BORDER : BORDER;
    if (!region_reserve(b->device, region, buffer->bytes + 2 * border + 2 * (size_t)ALIGNMENT))
        return false;
    size_t start = (unguarded ? border : 0) + (unaligned ? size : 0);
    if (!unguarded && !(p->c.options & OPT_GUARD_START)) {
        start = region->size - buffer->bytes;
        start -= unaligned ? (start / size % 2 ? 0 : size) : start % ALIGNMENT;
    }
    buffer->before = MIN(start, border);
    buffer->after = MIN(region->size - start - buffer->bytes, border);
    buffer->tensor.data = region->data + start;
    buffer->mirrored = reserve_mirrors(b, role);
    return true;
}

static bool reserve_staging(Buffers *b, size_t bytes) {
    if (bytes <= b->staging_size)
        return true;
    b->device->staging_free(b->device, b->staging);
    bytes = bytes < WINDOW ? MAX(2 * bytes, 1 << 20) : bytes;
    b->staging = b->device->staging_take(b->device, bytes);
    b->staging_size = b->staging ? bytes : 0;
    return b->staging != NULL;
}

bool buffers_place(Buffers *b, Problem *p, Direction direction) {
    b->problem = p;
    b->access = case_access(&p->c, p->conventions, direction);
    b->stored = b->access.reads;
    FOR_EACH_ROLE (role, b->access.writes)
        b->stored |= ROLE(role_storage(&p->c, role));
    size_t images = 0;
    b->window_size = 0;
    FOR_EACH_ROLE (role, b->stored) {
        if (!place(b, role))
            return false;
        const Buffer *buffer = &b->of[role];
        images += image_size(buffer) + landing_size(buffer);
        if (buffer->period < buffer->bytes)
            b->window_size = MAX(b->window_size, MAX(buffer->period, MIN(buffer->bytes, WINDOW)));
    }
    if (!reserve_staging(b, images + b->window_size))
        return false;
    char *next = b->staging;
    FOR_EACH_ROLE (role, b->stored) {
        Buffer *buffer = &b->of[role];
        buffer->image = next;
        buffer->landing = next + image_size(buffer);
        next += image_size(buffer) + landing_size(buffer);
    }
    b->window = next;
    return true;
}

void buffers_free(Buffers *b) {
    FOR_EACH_ROLE (role, ALL_ROLES) {
        b->device->unmap(b->device, &b->regions[role]);
        b->device->unmap(b->device, &b->mirrors[role].region);
    }
    b->device->staging_free(b->device, b->staging);
    *b = (Buffers){.device = b->device, .uses_mirrors = b->uses_mirrors};
}

void buffers_forget(Buffers *b) {
    FOR_EACH_ROLE (role, ALL_ROLES)
        b->mirrors[role].of = NULL;
}

void buffers_dress(Buffers *b, const Tensors *inputs, const Dressing *dressing) {
    const Problem *p = b->problem;
    FOR_EACH_ROLE (role, b->stored) {
        Buffer *buffer = &b->of[role];
        size_t size = DTYPES[role_dtype(&p->c, p->conventions, role)].size;
        char *body = buffer->image + buffer->before;
        uint16_t canary = canary_pattern(dressing, role);
        fill_pattern(buffer->image, canary, buffer->before);
        fill_pattern(body + image_body(buffer), canary, buffer->after);
        buffer->poison = poison_pattern(dressing, role);
        buffer->direct =
            buffer->bare && (b->access.reads & ROLE(role)) ? inputs->of[role].data : NULL;
        if (buffer->bare)
            continue;
        if (p->c.pad[role])
            fill_pattern(body, canary, buffer->period);
        if (b->access.reads & ROLE(role)) {
            strided_scatter(&buffer->block, size, inputs->of[role].data, body);
            continue;
        }
        size_t row = p->c.pad[role] ? (size_t)p->view.D * size : buffer->period;
        for (size_t at = 0; at < buffer->period; at += row + p->c.pad[role] * size)
            fill_pattern(body + at, poison_pattern(dressing, role), row);
    }
}

void buffers_poison(const Buffers *b) {
    FOR_EACH_ROLE (role, b->stored)
        b->device->fill(b->device, b->of[role].tensor.data, poison_pattern(&(Dressing){0}, role),
                        b->of[role].bytes);
}

static void upload_bare(Buffers *b, Role role) {
    const Buffer *buffer = &b->of[role];
    Device *device = b->device;
    char *data = buffer->tensor.data;
    device->upload(device, data - buffer->before, buffer->image, buffer->before);
    device->upload(device, data + buffer->bytes, buffer->image + buffer->before, buffer->after);
    if (!buffer->direct) {
        device->fill(device, data, buffer->poison, buffer->bytes);
        return;
    }
    if (buffer->mirrored) {
        mirror_restore(&b->mirrors[role], device, data, buffer->direct, buffer->bytes);
        return;
    }
    /* By way of where it will come back, which on the host is the tensor itself. */
    char *way = device->stream ? buffer->landing : data;
    parallel_copy(b->problem->settings.threads, way, buffer->direct, buffer->bytes);
    if (way != data)
        device->upload(device, data, way, buffer->bytes);
}

void buffers_upload(Buffers *b) {
    Device *device = b->device;
    FOR_EACH_ROLE (role, b->stored) {
        const Buffer *buffer = &b->of[role];
        char *data = buffer->tensor.data;
        size_t head = buffer->before + buffer->period;
        bool tiled = buffer->period < buffer->bytes;
        if (buffer->bare) {
            upload_bare(b, role);
            continue;
        }
        device->upload(device, data - buffer->before, buffer->image,
                       head + (tiled ? 0 : buffer->after));
        if (!tiled)
            continue;
        for (size_t done = buffer->period; done < buffer->bytes; done *= 2)
            device->copy(device, data + done, data, MIN(done, buffer->bytes - done));
        device->upload(device, data + buffer->bytes, buffer->image + head, buffer->after);
    }
}

void buffers_download(Buffers *b) {
    Device *device = b->device;
    FOR_EACH_ROLE (role, b->stored) {
        Buffer *buffer = &b->of[role];
        const char *data = buffer->tensor.data;
        size_t head = buffer->before + (buffer->mirrored ? 0 : buffer->period);
        bool apart = buffer->mirrored || buffer->period < buffer->bytes;
        buffer->seen = device->download(device, buffer->landing, data - buffer->before,
                                        head + (apart ? 0 : buffer->after));
        buffer->seen_after = apart ? device->download(device, buffer->landing + head,
                                                      data + buffer->bytes, buffer->after)
                                   : buffer->seen + head;
    }
}
