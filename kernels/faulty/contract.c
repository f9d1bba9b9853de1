#include "faulty/faulty.h"

/* dx is stored without a look at whether it is wanted. */
static void unwanted_dx(const Group *g, const Array *to) {
    FOR_EACH_ELEMENT (j, g)
        write_at(to, element_of(g->n, g->index, j), g->out[j]);
}

/* dx is built up in dy's memory, and copied out from there. */
static void dx_over_dy(const Group *g, const Array *to) {
    PLAIN.store(g, &g->n->dy);
    PLAIN.store(g, to);
}

/* = where callers expect +=. */
static void overwritten_sums(const Group *g) {
    Group overwriting = *g;
    overwriting.conventions = 0;
    PLAIN.store_sums(&overwriting);
}

/* += where callers expect =. */
static void added_sums(const Group *g) {
    Group adding = *g;
    adding.conventions = NC_ADDS_TO_DPARAMS;
    PLAIN.store_sums(&adding);
}

/* dgamma's sums are never cleared. */
static void uncleared_sums(Group *g) {
    PLAIN.start_sums(g);
    g->dgamma = g->call->scratch(g->call, sizeof(float) * (size_t)g->size);
}

/* After an inference forward, the statistics are still differentiated. */
static void training_backward(const Group *g) {
    dx_from(g, mean_w(g), mean_w_xhat(g));
}

/* With no rows it returns at once, and leaves dgamma and dbeta as they were. */
static nc_status skips_empty(const nc_call *call) {
    return call->rows == 0 ? NC_OK : steps_backward(call);
}

void add_contract_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/unwanted-dx", {.store = unwanted_dx}, {.accepts = NC_OPTIONAL_GRADS}},
        {"faulty/dx-over-dy", .steps.store = dx_over_dy},
        {"faulty/overwritten-sums",
         {.store_sums = overwritten_sums},
         {.conventions = NC_ADDS_TO_DPARAMS}},
        {"faulty/added-sums", .steps.store_sums = added_sums},
        {"faulty/uncleared-sums", .steps.start_sums = uncleared_sums},
        {"faulty/training-backward",
         {.input_gradient = training_backward},
         {.ops = NC_BATCH_NORM, .accepts = NC_INFERENCE | NC_RUNNING_STATS}},
        {"faulty/skips-empty", .declares = {.accepts = NC_EMPTY, .backward = skips_empty}},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
