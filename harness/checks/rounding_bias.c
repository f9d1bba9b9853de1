#include "checks/rounding_bias.h"

#include "oracle/walk.h"

/* An element counts if its budget, without the convention, is under this share of a spacing. */
static const double WELL_KNOWN = 1.0 / 64;

/* One error deviates by half a spacing at most. Five deviations are never met by chance, and this
 * many elements may share one random number. */
static const double DEVIATION = 0.5, DEVIATIONS = 5, SHARING = 8;

/* Equal inputs in a group round alike, and a 16-bit format has about this many common values. */
static const double DISTINCT_IN_GROUP = 256;

typedef struct {
    const Tensors *got;
    Roundings *found;
} Counting;

static void count_one(Roundings *found, double got, double want, double spacing) {
    double error = (got - want) / spacing;
    double to_nearest = MIN(fabs(error), fabs(1 - fabs(error)));
    bool took_far = fabs(error) > 0.5;
    found->count++;
    found->up += error;
    found->out += want < 0 ? -error : error;
    found->far += took_far;
    found->due += to_nearest;
    found->far_from_tie += to_nearest < 0.25 && took_far;
    found->due_from_tie += to_nearest < 0.25 ? to_nearest : 0;
}

static bool visit(void *context, const Expected *expected) {
    const Counting *counting = context;
    const Values *got = &counting->got->of[expected->tensor];
    const DtypeInfo *format = &DTYPES[got->dtype];
    int64_t count = expected->slice.length * expected->slice.pieces;
    for (int64_t i = 0; got->data && dtype_is_narrow(got->dtype) && i < count; i++) {
        double value = values_at(got, slice_index(expected->slice, i));
        double spacing = 2 * half_ulp(expected->value[i], format);
        if (expected->budget[i] < WELL_KNOWN * spacing && isfinite(value))
            count_one(&counting->found[expected->tensor], value, expected->value[i], spacing);
    }
    return true;
}

bool count_roundings(const CaseData *data, Direction direction, const Tensors *got,
                     Roundings found[TENSOR_COUNT]) {
    CaseData plain = *data;
    plain.conventions &= ~NC_STOCHASTIC_ROUNDING;
    Computation right = computation_for(&plain, direction, got);
    memset(found, 0, TENSOR_COUNT * sizeof *found);
    return oracle_walk(&right, direction, visit, &(Counting){got, found}) == WALK_DONE;
}

/* How far the errors lean one way, as a multiple of the most that chance allows. */
static double bias_score(const CaseData *data, const Roundings *found) {
    double independent = MIN(found->count / SHARING, DISTINCT_IN_GROUP * (double)data->view.groups);
    double by_chance = DEVIATIONS * DEVIATION / sqrt(independent) + WELL_KNOWN / 4;
    return MAX(fabs(found->up), fabs(found->out)) / (by_chance * found->count);
}

static bool is_near(double seen, double due) {
    return fabs(seen - due) <= DEVIATIONS * sqrt(due) + due / 8;
}

bool looks_stochastic(const Roundings *found) {
    return found->far_from_tie > 0 && is_near(found->far, found->due) &&
           is_near(found->far_from_tie, found->due_from_tie);
}

void check_rounding_bias(CaseData *data, Direction direction, const Tensors *got,
                         PassResult *pass) {
    const Case *c = &data->c;
    /* Other data has few distinct values, or errors that lean together before they are rounded. */
    bool is_smooth = (c->fill == FILL_NORMAL || c->fill == FILL_VARIED) && !case_patterned(c) &&
                     !c->tile && data->view.group_size > 2;
    Roundings found[TENSOR_COUNT];
    if (!(data->conventions & NC_STOCHASTIC_ROUNDING) || !is_smooth || any_failed(pass->outcomes))
        return;
    data->pool.exhausted |= !count_roundings(data, direction, got, found);
    FOR_EACH_TENSOR (tensor, X_SHAPED_TENSORS) {
        const Roundings *of = &found[tensor];
        double score = of->count ? bias_score(data, of) : 0;
        if (score <= 1)
            continue;
        bool by_sign = fabs(of->up) > fabs(of->out);
        double mean = (by_sign ? of->up : of->out) / of->count;
        const char *const ways[2][2] = {{"towards zero", "away from zero"}, {"down", "up"}};
        Failure failure = {CHECK_REFERENCE, SAW_BIASED_ROUNDING, .tensor = tensor, .score = score};
        SET_TEXT(failure.message,
                 "%s is rounded %s by %.2g of a spacing, on average over %s elements",
                 TENSOR_NAMES[tensor], ways[by_sign][mean > 0], fabs(mean),
                 count_text((int64_t)of->count).text);
        pass_fail(pass, &failure);
    }
}
