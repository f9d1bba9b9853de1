/* Faults of what is kept from one call to the next. Each is right in the first call of a process.
 */
#include <string.h>

#include "faulty/faulty.h"

enum { MOST_KEPT = 1024 };

/* The first width that it meets is compiled in, and no row is stored past that. */
static void first_width(const Group *g, const Array *to) {
    static int64_t width;
    Group stored = *g;
    width = width ? width : g->size;
    stored.size = g->size < width ? g->size : width;
    PLAIN.store(&stored, to);
}

/* The plan holds 1 / cols, and is kept for as long as the number of elements is the same. */
static float plan_by_elements(const Group *g) {
    static int64_t elements;
    static int64_t cols;
    cols = elements == g->size * g->n->count ? cols : g->size;
    elements = g->size * g->n->count;
    return squares_about(g, g->mean) / (float)cols;
}

/* Gamma is converted once for each address. */
static void cached_gamma(Group *g) {
    static float kept[MOST_KEPT];
    static const void *address;
    static int64_t size;
    PLAIN.load(g);
    if (g->size > MOST_KEPT)
        return;
    bool is_kept = address == g->n->gamma.data && size == g->size;
    memcpy(is_kept ? g->gamma : kept, is_kept ? kept : g->gamma, sizeof(float) * (size_t)g->size);
    address = g->n->gamma.data;
    size = g->size;
}

/* A static workspace starts as zeros, and is never cleared again. */
static void kept_sums(Group *g) {
    static float workspace[MOST_KEPT];
    PLAIN.start_sums(g);
    g->dgamma = g->size <= MOST_KEPT ? workspace : g->dgamma;
}

/* An 8-bit stamp of the call says that rstd is ready, and 0 that it is not. */
static nc_status wrapping_stamp(const nc_call *call) {
    static uint8_t stamp;
    nc_status status = steps_forward(call);
    if (++stamp == 0)
        memset(call->rstd.data, 0, sizeof(float) * (size_t)call->rows);
    return status;
}

/* The kernel that sums dgamma and dbeta is cached by the width, with its number of rows built in.
 */
static void cached_rows(const Group *g) {
    static int64_t cols;
    static int64_t rows;
    rows = cols == g->size ? rows : g->n->count;
    cols = g->size;
    if (g->index < rows)
        PLAIN.accumulate(g);
}

/* The forward leaves rstd in a static array, for a backward of the same size. */
static float stashed_rstd(const Group *g) {
    static float stash[MOST_KEPT];
    static int64_t elements;
    bool is_backward = g->n->dy.data;
    if (g->n->count > MOST_KEPT)
        return PLAIN.rstd(g);
    if (is_backward)
        return elements == g->size * g->n->count ? stash[g->index] : PLAIN.rstd(g);
    elements = g->size * g->n->count;
    return stash[g->index] = PLAIN.rstd(g);
}

/* The plan for a shape remembers whether it was made for training. */
static void sticky_mode(const nc_call *call, Norm *n) {
    static int64_t elements;
    static bool frozen;
    *n = norm_of(call);
    frozen = elements == n->count * n->size ? frozen : n->frozen;
    elements = n->count * n->size;
    n->frozen = frozen;
}

void add_state_faults(nc_registry *r) {
    static const Variation FAULTS[] = {
        {"faulty/first-width", .steps.store = first_width},
        {"faulty/plan-by-elements", .steps.variance = plan_by_elements},
        {"faulty/cached-gamma", .steps.load = cached_gamma},
        {"faulty/kept-sums", .steps.start_sums = kept_sums},
        {"faulty/wrapping-stamp", .declares.forward = wrapping_stamp},
        {"faulty/cached-rows", .steps.accumulate = cached_rows},
        {"faulty/stashed-rstd", {.rstd = stashed_rstd}, {.conventions = NC_NO_SAVED_STATS}},
        {"faulty/sticky-mode",
         {.read_call = sticky_mode},
         {.ops = NC_BATCH_NORM,
          .accepts = NC_INFERENCE,
          .always = NC_RUNNING_STATS,
          .forward = steps_forward}},
    };
    add_variations(r, FAULTS, sizeof FAULTS);
}
