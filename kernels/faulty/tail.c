#include "faulty/faulty.h"

/* The row is padded with zeros to a power of two, and those are centred and squared too. */
static float padding_counted(const Group *g) {
    int64_t padded = 1;
    while (padded < g->size)
        padded *= 2;
    return PLAIN.variance(g) + (float)(padded - g->size) * g->mean * g->mean / (float)g->size;
}

/* The loop over whole vectors has no remainder loop after it. */
static float dropped_tail(const Group *g) {
    float sum = 0;
    for (int64_t j = 0; j < g->size / 8 * 8; j++)
        sum += (g->x[j] - g->mean) * (g->x[j] - g->mean);
    return sum / (float)g->size;
}

/* The remainder loop forgets to subtract the mean. */
static float uncentered_remainder(const Group *g) {
    float sum = 0;
    FOR_EACH_ELEMENT (j, g) {
        float deviation = j < g->size / 16 * 16 ? g->x[j] - g->mean : g->x[j];
        sum += deviation * deviation;
    }
    return sum / (float)g->size;
}

/* Each of 512 threads takes a whole stride, bounded by the tensor's end and not by the group's. */
static float runs_into_next_group(const Group *g) {
    int64_t first = g->index * g->size;
    int64_t end = first + (g->size < 512 ? g->size : (g->size + 511) / 512 * 512);
    float sum = 0;
    for (int64_t i = first; i < end && i < g->n->count * g->size; i++)
        sum += (float)get(&g->n->x, i);
    return sum / (float)g->size;
}

/* A tile of 32 rows fetches the rstd of all 32, whether or not they exist. None is used. */
static void phantom_rows(Group *g) {
    PLAIN.load_statistics(g);
    volatile float fetched = (float)get(&g->n->rstd, g->index | 31);
    (void)fetched;
}

void add_tail_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/padding-counted", .steps.variance = padding_counted},
        {"faulty/dropped-tail", .steps.variance = dropped_tail},
        {"faulty/uncentered-remainder", .steps.variance = uncentered_remainder},
        {"faulty/runs-into-next-group", {.mean = runs_into_next_group}, {.ops = NC_GROUP_NORM}},
        {"faulty/phantom-rows", .steps.load_statistics = phantom_rows},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
