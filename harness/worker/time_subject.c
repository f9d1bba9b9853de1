#include "worker/time_subject.h"

#include <stdlib.h>

/* Calls take turns on sets of tensors that are together several times any cache. */
enum { MOST_SETS = 64, ROTATED_BYTES = 512 << 20 };

/* Each sample is of calls made back to back. Slow calls get fewer of both. */
enum { MOST_CALLS = 10, MOST_SAMPLES = 15, FEWEST_SAMPLES = 5 };
static const double SAMPLE_SECONDS = 0.02, SAMPLING_SECONDS = 0.5;

typedef struct {
    Caller *caller;
    Direction direction;
    Buffers *sets;
    int set_count, turn, calls;
    bool failed;
} Bench;

static void make_calls(void *context) {
    Bench *b = context;
    for (int call = 0; call < b->calls; call++)
        b->failed |= call_subject_unchecked(b->caller, &b->sets[b->turn++ % b->set_count],
                                            b->direction) != NC_OK;
}

static int by_value(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static Timing sample(Bench *b, void (*work)(void *), bool own_stream) {
    Device *device = b->caller->device;
    double samples[MOST_SAMPLES];
    int count = 0;
    b->calls = 1;
    for (int set = 0; set < b->set_count; set++) { /* the warm-up */
        enter_phase(b->caller->shared, PHASE_TIMING);
        work(b);
    }
    double once = device->time(device, own_stream, work, b);
    b->calls = (int)MAX(MIN(SAMPLE_SECONDS / once, MOST_CALLS), 1);
    for (double spent = 0;
         count < MOST_SAMPLES && (count < FEWEST_SAMPLES || spent < SAMPLING_SECONDS); count++) {
        enter_phase(b->caller->shared, PHASE_TIMING);
        samples[count] = device->time(device, own_stream, work, b) / b->calls;
        spent += samples[count] * b->calls;
    }
    qsort(samples, (size_t)count, sizeof *samples, by_value);
    return (Timing){.seconds = samples[count / 2],
                    .low = samples[count / 4],
                    .high = samples[count - 1 - count / 4]};
}

static void copy_half(void *context) {
    const Bench *b = context;
    const Region *region = &b->sets->regions[X];
    for (int call = 0; call < b->calls; call++)
        b->caller->device->copy(b->caller->device, region->data, region->data + ROTATED_BYTES,
                                ROTATED_BYTES);
}

/* In bytes a second, read and written together; 0 if there is no room to find out. */
static double copy_speed(Caller *caller) {
    Buffers set = {.device = caller->device};
    Bench b = {caller, .sets = &set, .set_count = 1};
    if (caller->copy_speed == 0 &&
        region_reserve(caller->device, &set.regions[X], 2 * (size_t)ROTATED_BYTES)) {
        caller->device->fill(caller->device, set.regions[X].data, 0x3c5a,
                             2 * (size_t)ROTATED_BYTES);
        caller->copy_speed = 2.0 * ROTATED_BYTES / sample(&b, copy_half, true).seconds;
    }
    buffers_free(&set);
    return caller->copy_speed;
}

/* The fewest that a kernel could move. A backward is offered y and beta, but needs neither. */
static double bytes_moved(const CaseData *data, Direction direction) {
    Access access = case_access(&data->c, data->conventions, direction);
    TensorSet unneeded =
        TENSOR(Y) | TENSOR(BETA) | TENSOR(SUM) | TENSOR(RESIDUAL) | TENSOR(Y1) | TENSOR(Y_SCALE);
    access.reads &= direction == BACKWARD ? ~unneeded : ALL_TENSORS;
    double bytes = 0;
    FOR_EACH_TENSOR (tensor, access.reads | access.writes)
        bytes += (double)dtype_bytes(tensor_dtype(&data->c, data->conventions, tensor),
                                     tensor_elements(&data->c, tensor)) *
                 (access.reads & access.writes & TENSOR(tensor) ? 2 : 1);
    return bytes;
}

void time_direction(Caller *caller, CaseData *data, Direction direction, Timing *timing) {
    double bytes = bytes_moved(data, direction);
    int wanted = (int)MIN(ceil(ROTATED_BYTES / MAX(bytes, 1)), MOST_SETS);
    Bench b = {caller, direction, calloc((size_t)wanted, sizeof(Buffers)), .failed = false};
    for (; b.sets && b.set_count < wanted && !b.failed; b.set_count++) {
        Buffers *set = &b.sets[b.set_count];
        set->device = caller->device;
        b.failed = !buffers_place(set, data, direction);
        if (b.failed)
            continue;
        buffers_stage(set, &data->inputs, &(Poison){0});
        buffers_upload(set);
    }
    if (b.sets && !b.failed && !caller->device->finish(caller->device)) {
        Timing found = sample(&b, make_calls, case_has(&data->c, OPT_STREAM));
        found.bytes = bytes;
        found.copy_speed = copy_speed(caller);
        if (!b.failed && !caller->device->finish(caller->device))
            *timing = found;
    }
    for (int set = 0; b.sets && set < b.set_count; set++)
        buffers_free(&b.sets[set]);
    free(b.sets);
}
