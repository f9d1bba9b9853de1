/* Finds work on a call's tensors that is not ordered with the call's stream. The emulator does all
 * work at once, so it goes by the waits that were asked for, and not by what came first. */
#pragma once

#include "emulator/findings.h"

/* A stream, an event, or the host, and what is sure to be over when it gets to its present point.
 */
typedef struct {
    const void *handle;
    bool follows_inputs;
    uint64_t follows_work; /* a bit for each piece of work on other streams */
} Timeline;

enum { MOST_TIMELINES = 64, MOST_SIDE_WORK = 64 };

/* Zero watches nothing. */
typedef struct {
    const void *call_stream;
    Timeline host, timelines[MOST_TIMELINES];
    int timeline_count, work_count;
    Text side_work[MOST_SIDE_WORK];
} Streams;

/* From now on the inputs are taken to arrive on that stream. */
void streams_watch(Streams *streams, const void *call_stream);

/* `after` waits for `before`. Either may be EMULATED_HOST, and `before` EMULATED_ALL_WORK. */
void streams_order(Streams *streams, const void *before, const void *after);

/* Such as "cudaMemsetAsync", for work that touches the call's tensors or scratch. */
void streams_note_work(Streams *streams, const void *stream, const char *what, Findings *findings);

/* The outputs are now read on the call's stream. */
void streams_finish(Streams *streams, Findings *findings);
