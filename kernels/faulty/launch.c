/* The host has no launches to fail, so these refuse the work as a GPU would: by doing none. */
#include <signal.h>

#include "faulty/faulty.h"

/* The rows go on an axis of the grid that ends at 65,535. */
static nc_status rows_on_grid_y(const nc_call *call) {
    return call->rows > 65535 ? NC_OK : steps_forward(call);
}

/* The row is staged in 48 KB, and no more is asked for. */
static nc_status staged_row(const nc_call *call) {
    return call->cols * (int64_t)sizeof(float) > 48 << 10 ? NC_OK : steps_forward(call);
}

/* The heuristic gives each row 511 / rows blocks, and then divides by that. */
static nc_status zero_blocks(const nc_call *call) {
    if (511 / call->rows == 0)
        raise(SIGFPE); /* as x86 does; other processors let the division pass */
    return steps_forward(call);
}

void add_launch_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/rows-on-grid-y", .declares.forward = rows_on_grid_y},
        {"faulty/staged-row", .declares.forward = staged_row},
        {"faulty/zero-blocks", .declares.forward = zero_blocks},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
