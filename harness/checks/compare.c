#include "checks/compare.h"

#include "checks/formulas.h"
#include "model/patterns.h"

enum { CHUNK = 512 };

VECTORIZED void score_elements(const double *got, const double *want, const double *budget,
                               int64_t count, const DtypeInfo *format, bool exact, double *scores) {
    const DtypeInfo f = *format;
    double allowance = exact ? 0 : 1;
    for (int64_t i = 0; i < count; i++)
        scores[i] = score_of(got[i], (Estimate){want[i], budget[i]}, &f, allowance);
}

/* A clamp, a max and a mask may each drop a NaN, and a curve may level an infinity off. */
static bool may_hide_nonfinite(const Case *c) {
    bool has_infinity = false;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        has_infinity |=
            c->pattern[tensor] == PATTERN_INF || c->pattern[tensor] == PATTERN_MINUS_INF;
    return case_has_any(c, QUANTIZERS | OPTION(OPT_RELU) | OPTION(OPT_DROPOUT)) ||
           (has_infinity && case_has_any(c, ACTIVATIONS | GATES));
}

PassRule pass_rule(const CaseData *data, TensorId tensor) {
    bool is_drawn = data->c.fill != FILL_GIVEN;
    /* Saved statistics are the kernel's own notes, which a clamp may leave finite. */
    return (PassRule){.exact = data->settings.of[tensor].rule.set,
                      .rejects_nan = data->is_finite && data->settings.edition >= SECOND_EDITION,
                      .must_spread = !data->is_finite && is_drawn &&
                                     !(TENSOR(tensor) & SAVED_STATISTICS) &&
                                     !may_hide_nonfinite(&data->c),
                      .allows_nan = !data->is_finite && is_drawn};
}

void score_by_rule(const double *got, const double *want, const double *budget, int64_t count,
                   const DtypeInfo *format, PassRule rule, double *scores) {
    score_elements(got, want, budget, count, format, rule.exact, scores);
    for (int64_t i = 0; rule.rejects_nan && i < count; i++)
        if (isnan(got[i]) && fabs(want[i]) < format->highest)
            scores[i] = INFINITY;
    for (int64_t i = 0; rule.allows_nan && i < count; i++)
        if (!isfinite(want[i]))
            scores[i] = rule.must_spread && isfinite(got[i]) ? INFINITY : 0;
}

VECTORIZED static bool any_over(const double *values, int64_t count, double limit) {
    int64_t over = 0;
    for (int64_t i = 0; i < count; i++)
        over += !(values[i] <= limit);
    return over > 0;
}

/* Whether every budget is bounded and no score is over `limit`. It is quicker than scoring, and
 * says no where that is a close call. */
VECTORIZED static bool plainly_within(const double *got, const double *want, const double *budget,
                                      int64_t count, const DtypeInfo *format, bool exact,
                                      double limit) {
    const DtypeInfo f = *format;
    double allowance = exact ? 0 : 1;
    double share = limit * (1 - 0x1p-50);
    int64_t within = 0;
    for (int64_t i = 0; i < count; i++) {
        double excess = fabs(got[i] - want[i]) - allowance * half_ulp(got[i] * (1 - 0x1p-53), &f);
        within += (excess <= share * budget[i]) & (fabs(got[i]) < f.highest) &
                  (budget[i] <= LARGEST_BUDGET);
    }
    return within == count;
}

static void test_zeros(Comparison *comparison, const double *want, const double *budget,
                       int64_t count, const DtypeInfo *format, bool exact) {
    static const double ZEROS[CHUNK];
    double scores[CHUNK];
    score_elements(ZEROS, want, budget, count, format, exact, scores);
    comparison->rejects_zeros = any_over(scores, count, 1);
    for (int64_t i = 0; i < count && !comparison->nonzero; i++)
        comparison->nonzero = round_to(want[i], format) != 0;
}

/* Compares the elements from `first` of the slice on, which are `got`. */
static void compare_chunk(Comparison *comparison, const Expected *expected, int64_t first,
                          const double *got, int64_t count, const DtypeInfo *format,
                          PassRule rule) {
    const double *want = expected->value + first;
    const double *budget = expected->budget + first;
    comparison->count += count;
    if (!comparison->rejects_zeros)
        test_zeros(comparison, want, budget, count, format, rule.exact);
    if (plainly_within(got, want, budget, count, format, rule.exact, MIN(comparison->score, 1)))
        return;
    double scores[CHUNK];
    score_by_rule(got, want, budget, count, format, rule, scores);
    comparison->unbounded |= any_over(budget, count, LARGEST_BUDGET);
    for (int64_t i = 0; i < count; i++) {
        if (scores[i] > 1 && comparison->wrong++ == 0)
            comparison->first_wrong = slice_index(expected->slice, first + i);
        if (scores[i] > 1) {
            comparison->wrong_nans += isnan(got[i]) != 0;
            comparison->wrongly_finite += isfinite(got[i]) && !isfinite(want[i]);
            comparison->wrongly_not_finite += !isfinite(got[i]);
        }
        if (scores[i] > comparison->score) {
            comparison->score = scores[i];
            comparison->got = got[i];
            comparison->want = want[i];
            comparison->budget = budget[i];
            comparison->index = slice_index(expected->slice, first + i);
        }
    }
}

void compare(Comparison *comparison, const Values *got, const Expected *expected, PassRule rule) {
    Slice all = expected->slice;
    double loaded[CHUNK];
    /* Short runs are taken several at once, and long ones in stretches. */
    int64_t together = all.length && all.length <= CHUNK ? CHUNK / all.length : 1;
    for (int64_t piece = 0; piece < all.pieces; piece += together)
        for (int64_t at = 0; at < all.length; at += CHUNK) {
            Slice part = {all.first + piece * all.step + at, MIN(CHUNK, all.length - at),
                          MIN(together, all.pieces - piece), all.step};
            values_load(got, part, loaded);
            values_prefetch(got, part.first + 2 * (int64_t)CHUNK, part.length);
            compare_chunk(comparison, expected, piece * all.length + at, loaded,
                          part.length * part.pieces, &DTYPES[got->dtype], rule);
        }
}

typedef struct {
    const Tensors *got;
    const CaseData *data;
    Kept *kept;
    Comparisons comparisons;
} Judging;

static bool visit(void *context, const Expected *expected) {
    Judging *judging = context;
    if (judging->kept)
        keep_expected(judging->kept, expected);
    compare(&judging->comparisons.of[expected->tensor], &judging->got->of[expected->tensor],
            expected, pass_rule(judging->data, expected->tensor));
    return true;
}

void comparison_merge(Comparison *all, const Comparison *later) {
    Comparison earlier = *all;
    *all = later->score > earlier.score ? *later : earlier;
    all->count = earlier.count + later->count;
    all->wrong = earlier.wrong + later->wrong;
    all->wrong_nans = earlier.wrong_nans + later->wrong_nans;
    all->wrongly_finite = earlier.wrongly_finite + later->wrongly_finite;
    all->wrongly_not_finite = earlier.wrongly_not_finite + later->wrongly_not_finite;
    all->first_wrong = earlier.wrong ? earlier.first_wrong : later->first_wrong;
    all->unbounded = earlier.unbounded || later->unbounded;
    all->nonzero = earlier.nonzero || later->nonzero;
    all->rejects_zeros = earlier.rejects_zeros || later->rejects_zeros;
}

Kept kept_for_later(CaseData *data, Direction direction) {
    Kept kept = {0};
    if (direction == FORWARD) {
        FOR_EACH_TENSOR (tensor, FORWARD_OUTPUTS)
            kept.value.of[tensor] = data->inputs.of[tensor];
        return kept;
    }
    FOR_EACH_TENSOR (tensor, data->tensors & SUMMED_GRADIENTS) {
        int64_t count = tensor_elements(&data->block, tensor);
        kept.budget.of[tensor] =
            (Values){pool_take(&data->pool, count, sizeof(double)), F64, count};
    }
    return kept;
}

bool save_forward(CaseData *data) {
    Computation computation = computation_of(data);
    Kept kept = kept_for_later(data, FORWARD);
    if (data->view.elements)
        return oracle_walk(&computation, FORWARD, keep_expected, &kept) == WALK_DONE;
    FOR_EACH_TENSOR (tensor, SAVED_STATISTICS) /* those of an empty batch are 0 / 0 */
        for (int64_t i = 0; i < data->inputs.of[tensor].count; i++)
            values_store(&data->inputs.of[tensor], slice_run(i, 1), &(double){NAN});
    return true;
}

bool judge(const CaseData *data, Direction direction, const Tensors *got, Kept *kept,
           Comparisons *comparisons) {
    Computation computation = computation_for(data, direction, got);
    Judging judgings[MOST_PARTS];
    int parts = part_count(data);
    for (int part = 0; part < parts; part++)
        judgings[part] = (Judging){got, data, .kept = kept};
    WalkEnd ending = oracle_walk_parts(&computation, direction, visit, judgings, sizeof *judgings);
    *comparisons = judgings->comparisons;
    for (int part = 1; part < parts; part++)
        FOR_EACH_TENSOR (tensor, ALL_OUTPUTS)
            comparison_merge(&comparisons->of[tensor], &judgings[part].comparisons.of[tensor]);
    return ending == WALK_DONE;
}

TensorSet wrong_tensors(const Comparisons *comparisons) {
    TensorSet wrong = 0;
    FOR_EACH_TENSOR (tensor, ALL_OUTPUTS)
        if (comparisons->of[tensor].wrong)
            wrong |= TENSOR(tensor);
    return wrong;
}

Outcome comparison_outcome(const Comparison *comparison) {
    if (comparison->wrong)
        return OUTCOME_FAIL;
    bool zeros_pass = comparison->nonzero && !comparison->rejects_zeros;
    return comparison->unbounded || zeros_pass ? OUTCOME_INCONCLUSIVE : OUTCOME_PASS;
}
