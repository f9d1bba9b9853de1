#include "checks/dropout_masks.h"

/* A fair mask fails a test with a chance of under e^-28, or once in 10^12 tests. */
static const double MOST_SURPRISE = 28;

/* Kernels draw with as few as 8 bits, and so may miss the chance by this much. */
static const double COARSEST_DRAW = 1.0 / 256;

/* By Chernoff's bound, so many hits or more have a chance of under e to the minus this. */
static double surprise(double hits, double trials, double chance) {
    double share = hits / trials;
    if (fabs(share - chance) <= 2 * COARSEST_DRAW)
        return 0;
    chance += copysign(2 * COARSEST_DRAW, share - chance);
    double of_hits = hits > 0 ? hits * log(share / chance) : 0;
    return of_hits + (hits < trials ? (trials - hits) * log((1 - share) / (1 - chance)) : 0);
}

static void fail_if_surprising(PassResult *pass, TensorId tensor, int64_t hits, int64_t trials,
                               double chance, const char *what) {
    double score = trials ? surprise((double)hits, (double)trials, chance) / MOST_SURPRISE : 0;
    if (!(score > 1))
        return;
    Failure failure = {CHECK_REFERENCE, SAW_BIASED_MASK, .tensor = tensor, .score = score};
    SET_TEXT(failure.message, "%s: %s of %s elements %s, where about %s should",
             TENSOR_NAMES[tensor], count_text(hits).text, count_text(trials).text, what,
             count_text((int64_t)(chance * (double)trials)).text);
    pass_fail(pass, &failure);
}

/* Each element is in one pair at most, so that the pairs are independent. */
static void check_pairs(const CaseData *data, TensorId tensor, const Values *mask, int64_t apart,
                        const char *what, PassResult *pass) {
    const uint8_t *kept = mask->data;
    double p = data->c.dropout;
    int64_t pairs = 0;
    int64_t alike = 0;
    for (int64_t first = 0; first + 2 * apart <= mask->count; first += 2 * apart, pairs += apart)
        for (int64_t i = first; i < first + apart; i++)
            alike += kept[i] == kept[i + apart];
    fail_if_surprising(pass, tensor, alike, pairs, p * p + (1 - p) * (1 - p), what);
}

void check_dropout_masks(const CaseData *data, const Tensors *got, PassResult *pass) {
    double p = data->c.dropout;
    FOR_EACH_TENSOR (tensor, data->tensors & MASKS) {
        const Values *mask = &got->of[tensor];
        const uint8_t *kept = mask->data;
        if (!kept || any_failed(pass->outcomes))
            return;
        int64_t dropped = 0;
        int64_t as_first = 0;
        for (int64_t i = 0; i < mask->count; i++) {
            dropped += !kept[i];
            as_first += kept[i] == ((const uint8_t *)got->of[MASK].data)[i];
        }
        fail_if_surprising(pass, tensor, dropped, mask->count, p, "are dropped");
        check_pairs(data, tensor, mask, data->view.group_size, "are as in the next row", pass);
        check_pairs(data, tensor, mask, 1, "are as in the next column", pass);
        if (tensor == MASK1)
            fail_if_surprising(pass, tensor, as_first, mask->count, p * p + (1 - p) * (1 - p),
                               "are as in mask");
    }
}
