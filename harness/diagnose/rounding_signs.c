#include "diagnose/rounding_signs.h"

#include "oracle/walk.h"

/* An element is off if it takes this share of the budget of narrow intermediates. Rounding in f32
 * takes far less. */
static const double LEAST_SHARE = 1.0 / 256;

/* That budget is for all roundings at their worst together, so real ones take about a twentieth of
 * it. A code that is simply wrong takes several times as much. */
static const double MOST_MEAN_SHARE = 0.15;

/* Roundings of elements err to either side, where a rough root or a wrong constant takes a whole
 * group one way. */
enum { MOST_SAME_PER_OTHER = 3 };

typedef struct {
    const WrongOutputs *seen;
    TensorId tensor;
    int64_t off;
    double shares;
    int64_t same_side, other_side; /* of each that is off and the one before it in its group */
} Signs;

static bool count_signs(void *context, const Expected *expected) {
    Signs *signs = context;
    const Values *got = &signs->seen->got->of[signs->tensor];
    int64_t count = expected->slice.length * expected->slice.pieces;
    int last_side = 0;
    for (int64_t i = 0; expected->tensor == signs->tensor && i < count; i++) {
        double value = values_at(got, slice_index(expected->slice, i));
        double share = 0;
        score_elements(&value, &expected->value[i], &expected->budget[i], 1, &DTYPES[got->dtype],
                       false, &share);
        if (share < LEAST_SHARE)
            continue;
        int side = fabs(value) > fabs(expected->value[i]) ? 1 : -1;
        signs->off++;
        signs->shares += share;
        signs->same_side += side == last_side;
        signs->other_side += side == -last_side;
        last_side = side;
    }
    return true;
}

bool errors_look_like_rounding(const WrongOutputs *seen) {
    const CaseData *data = seen->data;
    Computation narrow = computation_for(data, seen->direction, seen->got);
    Signs signs = {seen, .tensor = first_tensor(seen->wrong & X_SHAPED_TENSORS)};
    if (signs.tensor == NO_TENSOR)
        return true;
    narrow.precision = precision_of(data->c.dtype, data->conventions | NC_NARROW_INTERMEDIATES);
    return oracle_walk(&narrow, seen->direction, count_signs, &signs) == WALK_DONE &&
           signs.shares <= MOST_MEAN_SHARE * (double)signs.off &&
           signs.same_side <= MOST_SAME_PER_OTHER * signs.other_side;
}
