/* Real threads would race or not with the machine's load, and no test could rely on them. These
 * act out what the losing interleaving does, at moments that differ from call to call. */
#include "faulty/faulty.h"

static bool once_in(uint32_t times) {
    static uint64_t schedule;
    schedule = schedule * 6364136223846793005U + 1442695040888963407U;
    return (schedule >> 33) % times == 0;
}

/* Samples add to dgamma side by side, with a plain +=. From the third on, one may be overwritten.
 */
static void racy_dgamma(const Group *g) {
    FOR_EACH_ELEMENT (j, g) {
        if (g->index < 2 || !once_in(4))
            g->dgamma[j] += g->dy[j] * xhat(g, j);
        g->dbeta[j] += g->dy[j];
    }
}

/* With no barrier between two sums, the last lanes may find the second in the first one's slot. */
static void reused_slot(const Group *g) {
    PLAIN.input_gradient(g);
    if (g->size < 1024 || !once_in(16))
        return;
    float error = g->rstd * (mean_w(g) - mean_w_xhat(g));
    for (int64_t j = g->size - 32; j < g->size; j++)
        g->out[j] += error;
}

/* The lock on the partial sums is released while the later columns are still being stored. It is
 * only ever waited for once there are many wide rows. */
static void early_unlock(const Group *g) {
    Group stored = *g;
    if (g->n->count >= 1024 && g->size >= 1024 && once_in(256))
        stored.size -= 32;
    PLAIN.accumulate(&stored);
}

void add_race_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/racy-dgamma", .steps.accumulate = racy_dgamma},
        {"faulty/reused-slot", .steps.input_gradient = reused_slot},
        {"faulty/early-unlock", .steps.accumulate = early_unlock},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
