#include "emulator/launch_limits.h"

int most_threads_of(const Program *program) {
    return program->most_threads ? (int)MIN(program->most_threads, EMULATED_MOST_THREADS)
                                 : EMULATED_MOST_THREADS;
}

Text launch_excess(const Program *program, const EmulatedLaunch *launch) {
    const unsigned *block = launch->block;
    int64_t threads = (int64_t)MIN((double)block[0] * block[1] * block[2], 1e18);
    int64_t shared_limit = (int64_t)launch->allowed_shared_bytes;
    if (!shared_limit)
        shared_limit = EMULATED_USUAL_SHARED_BYTES - program->static_shared_bytes;
    const struct {
        const char *what;
        int64_t count, least, most;
    } limits[] = {
        {"blocks along x", launch->grid[0], 1, EMULATED_MOST_BLOCKS_X},
        {"blocks along y", launch->grid[1], 1, EMULATED_MOST_BLOCKS_YZ},
        {"blocks along z", launch->grid[2], 1, EMULATED_MOST_BLOCKS_YZ},
        {"threads along z", block[2], 1, EMULATED_MOST_THREADS_Z},
        {"threads in a block", threads, 1, most_threads_of(program)},
        {"bytes of dynamic shared memory", (int64_t)MIN(launch->shared_bytes, INT64_MAX), 0,
         shared_limit},
    };
    for (int i = 0; i < COUNT_OF(limits); i++) {
        if (limits[i].count < limits[i].least)
            return short_text("no %s", limits[i].what);
        if (limits[i].count > limits[i].most)
            return short_text("%s %s, and the limit is %s", count_text(limits[i].count).text,
                              limits[i].what, count_text(limits[i].most).text);
    }
    return (Text){""};
}
