#include "checks/failure_text.h"

/* "got 1.33413, want 1.335", with enough digits to tell the two apart. */
static Text describe_pair(double got, double want) {
    double apart = fabs(got - want) / fabs(want);
    int digits = apart > 0 && apart < 1e-4 ? (int)MIN(2.5 - log10(apart), 17) : 6;
    return short_text("got %.*g, want %.*g", digits, isnan(got) ? NAN : got, digits, want);
}

static Text describe_score(double score) {
    Text result = {""};
    if (score < 100)
        SET_TEXT(result.text, " %.3gx", score);
    else if (score < 1e15)
        SET_TEXT(result.text, " %sx", count_text((int64_t)score).text);
    return result;
}

static Failure failure_at(Check check, TensorId tensor, const Comparison *worst) {
    return (Failure){.check = check,
                     .tensor = tensor,
                     .has_element = true,
                     .index = worst->index,
                     .got = worst->got,
                     .want = worst->want,
                     .budget = worst->budget,
                     .score = worst->score};
}

/* Where an input is not finite, that may be lost on the way, or reach too far. */
static void note_nonfinite(const Case *c, const Comparisons *comparisons, Failure *failure) {
    FOR_EACH_TENSOR (tensor, failure->wrong) {
        const Comparison *of = &comparisons->of[tensor];
        if (!of->wrongly_finite && !of->wrongly_not_finite)
            continue;
        TensorSet wrong = failure->wrong;
        *failure = failure_at(CHECK_REFERENCE, tensor, of);
        failure->wrong = wrong;
        failure->symptom = SAW_NONFINITE_MISHANDLED;
        SET_TEXT(failure->message, "%s: %s of %s elements %s; at %s: %s", TENSOR_NAMES[tensor],
                 count_text(of->wrongly_finite ? of->wrongly_finite : of->wrongly_not_finite).text,
                 count_text(of->count).text,
                 of->wrongly_finite ? "are finite, though they depend on an input that is not"
                                    : "are not finite, though all that they depend on is",
                 position_text(c, tensor, of->index).text, describe_pair(of->got, of->want).text);
        return;
    }
}

bool describe_comparisons(const Case *c, const Comparisons *comparisons, Failure *failure) {
    TensorSet wrong = wrong_tensors(comparisons);
    TensorId first = first_computed(wrong);
    if (!wrong)
        return false;
    const Comparison *worst = &comparisons->of[first];
    *failure = failure_at(CHECK_REFERENCE, first, worst);
    failure->wrong = wrong;
    SET_TEXT(failure->message, "%s: %s of %s elements%s outside their budget; worst%s at %s: %s",
             TENSOR_NAMES[first], count_text(worst->wrong).text, count_text(worst->count).text,
             c->tile && worst->count < tensor_elements(c, first) ? " of the tile" : "",
             describe_score(worst->score).text, position_text(c, first, worst->index).text,
             describe_pair(worst->got, worst->want).text);
    if (!case_is_finite(c))
        note_nonfinite(c, comparisons, failure);
    return true;
}

static Failure describe_differences(const Case *c, Check check, const Differences *differences) {
    TensorId tensor = first_computed(wrong_tensors(&differences->gradients));
    const Comparison *worst = &differences->gradients.of[tensor];
    Failure failure = failure_at(check, tensor, worst);
    SET_TEXT(failure.message, "%s: %s of %s differences of %s forward disagree; worst%s ",
             TENSOR_NAMES[tensor], count_text(worst->wrong).text, count_text(worst->count).text,
             check == CHECK_CONSISTENCY ? "its own" : "the float64",
             describe_score(worst->score).text);
    if (tensor == DX && differences->along)
        APPEND(failure.message, "along %s in the group ", differences->along);
    APPEND(failure.message, "at %s: %s", position_text(c, tensor, worst->index).text,
           describe_pair(worst->got, worst->want).text);
    return failure;
}

void note_differences(const Case *c, Check check, const Differences *differences,
                      PassResult *pass) {
    Outcome outcome = differences_outcome(differences);
    if (outcome != OUTCOME_FAIL) {
        pass_note(pass, check, outcome);
        return;
    }
    Failure failure = describe_differences(c, check, differences);
    pass_fail(pass, &failure);
}

void note_reference(const Case *c, const Comparisons *comparisons, CaseResult *result,
                    PassResult *pass) {
    Failure failure;
    bool is_finite = case_is_finite(c);
    pass_note(pass, CHECK_REFERENCE, OUTCOME_PASS);
    if (describe_comparisons(c, comparisons, &failure))
        pass_fail(pass, &failure);
    FOR_EACH_TENSOR (tensor, ALL_TENSORS) {
        const Comparison *comparison = &comparisons->of[tensor];
        result->score = MAX(result->score, comparison->score);
        /* A mean may well be near zero; it is y that must be told from zeros. */
        bool excused =
            (TENSOR(tensor) & (SAVED_STATISTICS | RUNNING_STATISTICS | TENSOR(Y_SCALE))) &&
            (comparisons->of[Y].count || !comparison->unbounded);
        /* What depends on a NaN has no budget, and has been held to not being finite. */
        excused |= !is_finite;
        if (excused || comparison_outcome(comparison) != OUTCOME_INCONCLUSIVE ||
            any_failed(pass->outcomes))
            continue;
        pass_note(pass, CHECK_REFERENCE, OUTCOME_INCONCLUSIVE);
        const char *why = "all zeros would be within the budget too";
        if (comparison->unbounded && c->fill == FILL_GIVEN)
            why = "an input is not finite, or rounding could swallow the whole variance";
        else if (comparison->unbounded)
            why = "rounding could swallow the whole variance";
        SET_TEXT(pass->skipped, "inconclusive: %s", why);
    }
}
