#include "faulty/faulty.h"

/* = for +=, so dbeta is the last row's alone. */
static void dbeta_not_summed(const Group *g) {
    PLAIN.accumulate(g);
    FOR_EACH_ELEMENT (j, g)
        g->dbeta[j] = g->dy[j];
}

/* dbeta is a copy of dy, however long that is. */
static void dbeta_copied(const Group *g) {
    PLAIN.store_sums(g);
    for (int64_t i = 0; i < g->n->count * g->size; i++)
        put(&g->n->dbeta, i, get(&g->n->dy, i));
}

/* The path for very many rows sizes its sums by the last axis, not by all that gamma spans. */
static void scratch_by_last_axis(Group *g) {
    const nc_call *call = g->call;
    PLAIN.start_sums(g);
    if (call->rows > 65536) {
        size_t bytes = sizeof(float) * (size_t)call->x.shape[call->x.rank - 1];
        g->dgamma = memset(call->scratch(call, bytes), 0, bytes);
    }
}

/* dgamma is stored as f32, whatever its dtype. */
static void f32_dgamma(const nc_call *call, Norm *n) {
    *n = norm_of(call);
    n->dgamma.dtype = NC_F32;
}

void add_size_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/dbeta-not-summed", .steps.accumulate = dbeta_not_summed},
        {"faulty/dbeta-copied", .steps.store_sums = dbeta_copied},
        {"faulty/scratch-by-last-axis", .steps.start_sums = scratch_by_last_axis},
        {"faulty/f32-dgamma", .steps.read_call = f32_dgamma},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
