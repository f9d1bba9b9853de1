#include "memory/tensor_buffers.h"

#include "model/strided_copy.h"

/* The bytes of canary on a side with no guard, and the alignment that normcheck.h promises. */
enum { BORDER = 512, ALIGNMENT = 16 };

/* The later periods of a tiled tensor come back this many bytes at a time. */
enum { WINDOW = 32 << 20 };

/* Without an image a tensor and its borders take three transfers, which only on a GPU cost much. */
enum { LEAST_BARE = 4 << 10, LEAST_BARE_ON_GPU = 1 << 20 };

static size_t round_up(size_t bytes, size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

static size_t image_size(const Buffer *buffer) {
    return round_up(buffer->before + image_body(buffer) + buffer->after, 64);
}

static size_t readback_size(const Buffer *buffer) {
    return round_up(buffer->before + (buffer->cached ? 0 : buffer->period) + buffer->after, 64);
}

TensorId buffers_written(const Buffers *b, TensorId stored) {
    FOR_EACH_TENSOR (tensor, b->access.writes)
        if (tensor_storage(&b->data->c, tensor) == stored)
            return tensor;
    return NO_TENSOR;
}

/* In place, the input and the output each have one. */
static bool reserve_copies(Buffers *b, TensorId stored) {
    const Buffer *buffer = &b->of[stored];
    TensorId written = buffers_written(b, stored);
    /* A += would need two for one tensor. */
    if (!b->keeps_copies || !buffer->bare ||
        (written == stored && (b->access.reads & TENSOR(stored))))
        return false;
    FOR_EACH_TENSOR (tensor, TENSOR(stored) | (written == NO_TENSOR ? 0 : TENSOR(written)))
        if (!device_copy_reserve(&b->copies[tensor], b->device, buffer->layout.data, buffer->bytes))
            return false;
    return true;
}

static bool place(Buffers *b, TensorId tensor) {
    const CaseData *data = b->data;
    Buffer *buffer = &b->of[tensor];
    Region *region = &b->regions[tensor];
    size_t size = tensor_element_size(&data->c, data->conventions, tensor);
    *buffer = (Buffer){.layout = tensor_layout(&data->c, data->conventions, tensor),
                       .dtype = tensor_dtype(&data->c, data->conventions, tensor),
                       .has_gaps = tensor_has_gaps(&data->c, tensor)};
    buffer->block =
        data->c.tile ? tensor_layout(&data->block, data->conventions, tensor) : buffer->layout;
    buffer->bytes = buffer->period = (size_t)layout_span(&buffer->layout) * size;
    if (buffer->block.shape[0] != buffer->layout.shape[0])
        buffer->period = (size_t)(buffer->block.shape[0] * buffer->block.strides[0]) * size;

    /* A dense tensor needs no image, unless the stream will be held: a copy from memory that is not
     * staging would wait for it. */
    buffer->bare = buffer->period == buffer->bytes &&
                   buffer->bytes >= (b->device->has_own_memory ? LEAST_BARE_ON_GPU : LEAST_BARE) &&
                   !buffer->has_gaps && !(data->c.channels_last & TENSOR(tensor)) &&
                   !case_has(&data->c, OPT_STREAM);
    /* An unaligned tensor starts an odd number of elements from a 16-byte boundary. */
    bool unaligned = data->c.unaligned & TENSOR(tensor);
    bool unguarded = data->c.unguarded & TENSOR(tensor);
    size_t border = unguarded ? WIDE_BORDER : BORDER;
    if (!region_reserve(b->device, region, buffer->bytes + 2 * border + 2 * (size_t)ALIGNMENT))
        return false;
    size_t start = (unguarded ? border : 0) + (unaligned ? size : 0);
    if (!unguarded && !case_has(&data->c, OPT_GUARD_START)) {
        start = region->size - buffer->bytes;
        if (!unaligned)
            start -= start % ALIGNMENT;
        else if (start / size % 2 == 0)
            start -= size;
    }
    buffer->before = MIN(start, border);
    buffer->after = MIN(region->size - start - buffer->bytes, border);
    buffer->layout.data = region->data + start;
    buffer->cached = reserve_copies(b, tensor);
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

bool buffers_place(Buffers *b, CaseData *data, Direction direction) {
    b->data = data;
    if (b->is_placed && b->direction == direction && b->conventions == data->conventions &&
        cases_are_identical(&b->c, &data->c))
        return true;
    b->is_placed = false;
    b->c = data->c;
    b->conventions = data->conventions;
    b->direction = direction;
    b->access = case_access(&data->c, data->conventions, direction);
    b->stored = b->access.reads;
    FOR_EACH_TENSOR (tensor, b->access.writes)
        b->stored |= TENSOR(tensor_storage(&data->c, tensor));
    size_t images = 0;
    b->window_size = 0;
    FOR_EACH_TENSOR (tensor, b->stored) {
        if (!place(b, tensor))
            return false;
        const Buffer *buffer = &b->of[tensor];
        images += image_size(buffer) + readback_size(buffer);
        if (buffer->period < buffer->bytes)
            b->window_size = MAX(b->window_size, MAX(buffer->period, MIN(buffer->bytes, WINDOW)));
    }
    if (!reserve_staging(b, images + b->window_size))
        return false;
    char *next = b->staging;
    FOR_EACH_TENSOR (tensor, b->stored) {
        Buffer *buffer = &b->of[tensor];
        buffer->image = next;
        buffer->readback = next + image_size(buffer);
        next += image_size(buffer) + readback_size(buffer);
    }
    b->window = next;
    b->is_placed = true;
    return true;
}

void buffers_free(Buffers *b) {
    FOR_EACH_TENSOR (tensor, ALL_TENSORS) {
        b->device->unmap(b->device, &b->regions[tensor]);
        b->device->unmap(b->device, &b->copies[tensor].region);
    }
    b->device->staging_free(b->device, b->staging);
    *b = (Buffers){.device = b->device, .keeps_copies = b->keeps_copies};
}

void buffers_forget(Buffers *b) {
    FOR_EACH_TENSOR (tensor, b->stored)
        b->of[tensor].is_intact = false;
    for (DeviceCopy *copy = b->copies; copy < b->copies + TENSOR_COUNT; copy++)
        *copy = (DeviceCopy){.region = copy->region};
}

void buffers_fetch(Buffers *b) {
    FOR_EACH_TENSOR (tensor, X_SHAPED_TENSORS)
        device_copy_fetch(&b->copies[tensor], b->device);
}

static void poison_rows(const CaseData *data, const Buffer *buffer, char *body) {
    const nc_tensor *layout = &buffer->block;
    for (int64_t row = 0; row < data->view.groups; row++) {
        int64_t offset = 0;
        int64_t rest = row;
        for (int axis = data->c.axis - 1; axis >= 0; rest /= layout->shape[axis--])
            offset += rest % layout->shape[axis] * layout->strides[axis];
        fill_pattern(body + (size_t)offset * DTYPES[buffer->dtype].size, buffer->poison,
                     dtype_bytes(buffer->dtype, data->view.D));
    }
}

void buffers_stage(Buffers *b, const Tensors *inputs, const Poison *poison) {
    const CaseData *data = b->data;
    FOR_EACH_TENSOR (tensor, b->stored) {
        Buffer *buffer = &b->of[tensor];
        size_t size = DTYPES[buffer->dtype].size;
        char *body = buffer->image + buffer->before;
        uint16_t canary = buffer->canary = canary_pattern(poison, tensor, buffer->dtype);
        fill_pattern(buffer->image, canary, buffer->before);
        fill_pattern(body + image_body(buffer), canary, buffer->after);
        buffer->poison = poison_pattern(poison, tensor, buffer->dtype);
        const char *direct =
            buffer->bare && (b->access.reads & TENSOR(tensor)) ? inputs->of[tensor].data : NULL;
        buffer->is_intact &= direct == buffer->direct;
        buffer->direct = direct;
        if (buffer->bare)
            continue;
        if (buffer->has_gaps)
            fill_pattern(body, canary, buffer->period);
        if (b->access.reads & TENSOR(tensor)) {
            strided_scatter(&buffer->block, size, inputs->of[tensor].data, body);
            continue;
        }
        if (buffer->has_gaps)
            poison_rows(data, buffer, body);
        else
            fill_pattern(body, buffer->poison, buffer->period);
    }
}

void buffers_poison(const Buffers *b) {
    FOR_EACH_TENSOR (tensor, b->stored)
        b->device->fill(b->device, b->of[tensor].layout.data,
                        poison_pattern(&(Poison){0}, tensor, b->of[tensor].dtype),
                        b->of[tensor].bytes);
}

static void upload_bare(Buffers *b, TensorId tensor) {
    Buffer *buffer = &b->of[tensor];
    Device *device = b->device;
    char *start = buffer->layout.data;
    device->upload(device, start - buffer->before, buffer->image, buffer->before);
    device->upload(device, start + buffer->bytes, buffer->image + buffer->before, buffer->after);
    if (!buffer->direct) {
        device->fill(device, start, buffer->poison, buffer->bytes);
        return;
    }
    if (buffer->is_intact) {
        buffer->is_intact = false;
        return;
    }
    if (buffer->cached) {
        device_copy_restore(&b->copies[tensor], device, start, buffer->direct, buffer->bytes);
        return;
    }
    /* By way of where it will come back, which on the host is the tensor itself. */
    char *way = device->has_own_memory ? buffer->readback : start;
    parallel_copy(b->data->settings.threads, way, buffer->direct, buffer->bytes);
    if (way != start)
        device->upload(device, start, way, buffer->bytes);
}

void buffers_upload(Buffers *b) {
    Device *device = b->device;
    FOR_EACH_TENSOR (tensor, b->stored) {
        const Buffer *buffer = &b->of[tensor];
        char *start = buffer->layout.data;
        size_t head = buffer->before + buffer->period;
        bool tiled = buffer->period < buffer->bytes;
        if (buffer->bare) {
            upload_bare(b, tensor);
            continue;
        }
        device->upload(device, start - buffer->before, buffer->image,
                       head + (tiled ? 0 : buffer->after));
        if (!tiled)
            continue;
        for (size_t done = buffer->period; done < buffer->bytes; done *= 2)
            device->copy(device, start + done, start, MIN(done, buffer->bytes - done));
        device->upload(device, start + buffer->bytes, buffer->image + head, buffer->after);
    }
}

void buffers_download(Buffers *b) {
    Device *device = b->device;
    FOR_EACH_TENSOR (tensor, b->stored) {
        Buffer *buffer = &b->of[tensor];
        const char *start = buffer->layout.data;
        size_t head = buffer->before + (buffer->cached ? 0 : buffer->period);
        bool apart = buffer->cached || buffer->period < buffer->bytes;
        buffer->seen = device->download(device, buffer->readback, start - buffer->before,
                                        head + (apart ? 0 : buffer->after));
        buffer->seen_after = apart ? device->download(device, buffer->readback + head,
                                                      start + buffer->bytes, buffer->after)
                                   : buffer->seen + head;
    }
}
