#include "emulator/streams.h"

#include "emulator/runtime/interface.h"

void streams_watch(Streams *streams, const void *call_stream) {
    streams->call_stream = call_stream;
    streams->host = (Timeline){0};
    streams->timelines[0] = (Timeline){call_stream, .follows_inputs = true};
    streams->timeline_count = 1;
    streams->work_count = 0;
}

/* Those that find no room count as the call's own stream, which blames nothing. */
static Timeline *timeline_of(Streams *streams, const void *handle) {
    if (handle == EMULATED_HOST)
        return &streams->host;
    for (int i = 0; i < streams->timeline_count; i++)
        if (streams->timelines[i].handle == handle)
            return &streams->timelines[i];
    if (streams->timeline_count == MOST_TIMELINES)
        return &streams->timelines[0];
    streams->timelines[streams->timeline_count] = (Timeline){.handle = handle};
    return &streams->timelines[streams->timeline_count++];
}

static void follow(Timeline *after, const Timeline *before) {
    after->follows_inputs |= before->follows_inputs;
    after->follows_work |= before->follows_work;
}

void streams_order(Streams *streams, const void *before, const void *after) {
    static const Timeline ALL = {.follows_inputs = true};
    if (!streams->call_stream)
        return;
    Timeline *waiting = timeline_of(streams, after);
    if (before != EMULATED_ALL_WORK) {
        follow(waiting, timeline_of(streams, before));
        return;
    }
    follow(waiting, &ALL);
    for (int i = 0; i < streams->timeline_count; i++)
        follow(waiting, &streams->timelines[i]);
}

void streams_note_work(Streams *streams, const void *stream, const char *what, Findings *findings) {
    if (!streams->call_stream || stream == streams->call_stream)
        return;
    Timeline *timeline = timeline_of(streams, stream);
    follow(timeline, &streams->host);
    if (!timeline->follows_inputs && findings_begin(findings, FOUND_WRONG_STREAM, 0))
        SET_TEXT(findings->message, "%s runs on %s, which does not wait for call->stream", what,
                 stream ? "another stream" : "the default stream");
    if (streams->work_count == MOST_SIDE_WORK)
        return;
    timeline->follows_work |= UINT64_C(1) << streams->work_count;
    streams->side_work[streams->work_count++] = short_text("%s", what);
}

void streams_finish(Streams *streams, Findings *findings) {
    uint64_t over = streams->timelines[0].follows_work | streams->host.follows_work;
    for (int work = 0; streams->call_stream && work < streams->work_count; work++)
        if (!has_bit(over, (unsigned)work) && findings_begin(findings, FOUND_WRONG_STREAM, 0))
            SET_TEXT(findings->message,
                     "%s runs on another stream, which call->stream does not wait for",
                     streams->side_work[work].text);
    streams->call_stream = NULL;
}
