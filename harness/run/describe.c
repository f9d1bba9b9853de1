#include "run/describe.h"

Word describe_outside(int64_t offset, size_t bytes, size_t element_size) {
    int64_t beyond = offset < 0 ? -offset - 1 : offset - (int64_t)bytes;
    int64_t count = beyond / (int64_t)element_size + 1;
    Word word;
    SET_TEXT(word.text, "%s %s%s %s", word_count(count).text,
             element_size == 1 ? "byte" : "element", count == 1 ? "" : "s",
             offset < 0 ? "before its start" : "past its end");
    return word;
}

/* "got 1.33413, want 1.335", with enough digits to tell the two apart. */
static Word describe_pair(double got, double want) {
    double apart = fabs(got - want) / fabs(want);
    int digits = apart > 0 && apart < 1e-4 ? (int)MIN(2.5 - log10(apart), 17) : 6;
    Word word;
    SET_TEXT(word.text, "got %.*g, want %.*g", digits, isnan(got) ? NAN : got, digits, want);
    return word;
}

static Word describe_score(double score) {
    Word word = {""};
    if (score < 100)
        SET_TEXT(word.text, " %.3gx", score);
    else if (score < 1e15)
        SET_TEXT(word.text, " %sx", word_count((int64_t)score).text);
    return word;
}

static Failure failure_at(Check check, Role role, const Comparison *worst) {
    return (Failure){.check = check,
                     .role = role,
                     .has_element = true,
                     .index = worst->index,
                     .got = worst->got,
                     .want = worst->want,
                     .budget = worst->budget};
}

bool describe_comparisons(const Case *c, const Comparisons *comparisons, Failure *failure) {
    Roles wrong = 0;
    FOR_EACH_ROLE (role, ALL_ROLES)
        wrong |= comparisons->of[role].wrong ? ROLE(role) : 0;
    Role first = first_stage(wrong);
    if (!wrong)
        return false;
    const Comparison *worst = &comparisons->of[first];
    *failure = failure_at(CHECK_REFERENCE, first, worst);
    failure->wrong = wrong;
    SET_TEXT(failure->message, "%s: %s of %s elements%s outside their budget; worst%s at %s: %s",
             ROLE_NAMES[first], word_count(worst->wrong).text, word_count(worst->count).text,
             c->tile && worst->count < role_elements(c, first) ? " of the tile" : "",
             describe_score(worst->score).text, position_text(c, first, worst->index).text,
             describe_pair(worst->got, worst->want).text);
    return true;
}

static Failure describe_differences(const Case *c, Check check, const Differences *differences) {
    Role role = differences->of[DX].wrong ? DX : differences->of[DGAMMA].wrong ? DGAMMA : DBETA;
    const Comparison *worst = &differences->of[role];
    Failure failure = failure_at(check, role, worst);
    SET_TEXT(failure.message, "%s: %s of %s differences of %s forward disagree; worst%s ",
             ROLE_NAMES[role], word_count(worst->wrong).text, word_count(worst->count).text,
             check == CHECK_CONSISTENCY ? "its own" : "the float64",
             describe_score(worst->score).text);
    if (role == DX && differences->along)
        APPEND(failure.message, "along %s in the group ", differences->along);
    APPEND(failure.message, "at %s: %s", position_text(c, role, worst->index).text,
           describe_pair(worst->got, worst->want).text);
    return failure;
}

void note_differences(const Case *c, Check check, const Differences *differences, Side *side) {
    Outcome outcome = differences_outcome(differences);
    if (outcome != BROKE) {
        side_note(side, check, outcome);
        return;
    }
    Failure failure = describe_differences(c, check, differences);
    side_fail(side, &failure);
}

void note_reference(const Case *c, const Comparisons *comparisons, Result *result, Side *side) {
    Failure failure;
    side_note(side, CHECK_REFERENCE, HELD);
    if (describe_comparisons(c, comparisons, &failure))
        side_fail(side, &failure);
    FOR_EACH_ROLE (role, ALL_ROLES) {
        const Comparison *comparison = &comparisons->of[role];
        result->score = MAX(result->score, comparison->score);
        /* A mean may well be near zero; it is y that must be told from zeros. */
        bool excused = (ROLE(role) & (SAVED_ROLES | RUNNING_ROLES)) &&
                       (comparisons->of[Y].count || !comparison->unbounded);
        if (excused || comparison_outcome(comparison) != INCONCLUSIVE || any_broke(side->outcomes))
            continue;
        side_note(side, CHECK_REFERENCE, INCONCLUSIVE);
        SET_TEXT(side->skipped, "inconclusive: %s",
                 !comparison->unbounded ? "all zeros would be within the budget too"
                 : c->fill == FILL_GIVEN
                     ? "an input is not finite, or rounding could swallow the whole variance"
                     : "rounding could swallow the whole variance");
    }
}
