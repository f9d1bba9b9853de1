#include "explain/failure_conditions.h"

#include <inttypes.h>

#include "model/case_tensors.h"
#include "model/patterns.h"

/* A condition is a property of a case, with the values that the failures have for it. */
enum { ROWS, COLS, ELEMENTS, RANK, BATCH, LEADING_AXES, GROUP_AXES, EPS, QUANTITIES };
enum { STEPS = 10 }; /* of 2, 4, ... 1024 */
enum {
    COLS_STEP,
    ROWS_STEP = STEPS,
    COLS_POWER = 2 * STEPS,
    FIRST_OPTION_KIND,
    FIRST_PATTERN_KIND = FIRST_OPTION_KIND + OPTION_COUNT,
    OP = FIRST_PATTERN_KIND + TENSOR_COUNT,
    DTYPE,
    FILL,
    KINDS
};

static double quantity(const Case *c, int which) {
    View v = case_view(c);
    int long_axes[2] = {0};
    for (int axis = 0; OPS[c->op].by_rows && axis < c->shape.rank; axis++)
        long_axes[axis >= c->axis] += c->shape.dims[axis] > 1;
    const double values[] = {
        (double)v.groups, (double)v.group_size, (double)v.elements, c->shape.rank,
        (double)v.N,      long_axes[0],         long_axes[1],       c->eps};
    return values[which];
}

static int kind(const Case *c, int which) {
    if (which == OP)
        return (int)c->op;
    if (which == DTYPE)
        return (int)c->dtype;
    if (which == FILL)
        return (int)c->fill;
    if (which >= FIRST_PATTERN_KIND)
        return c->pattern[which - FIRST_PATTERN_KIND];
    if (which >= FIRST_OPTION_KIND) {
        Option option = (Option)(which - FIRST_OPTION_KIND);
        return OPTIONS[option].when_on && has_bit(case_all_options(c), option);
    }
    View v = case_view(c);
    if (which == COLS_POWER)
        return (v.group_size & (v.group_size - 1)) != 0;
    int64_t size = which < ROWS_STEP ? v.group_size : v.groups;
    return size % (2 << which % STEPS) != 0;
}

typedef struct {
    enum { AMONG, AT_LEAST, AT_MOST } test;
    int which;
    double limit;
    unsigned among;
} Condition;

enum { CONDITIONS = KINDS + 2 * QUANTITIES, MOST_NAMED = 3 };

static bool meets(const Case *c, const Condition *condition) {
    if (condition->test == AMONG)
        return condition->among >> kind(c, condition->which) & 1;
    double value = quantity(c, condition->which);
    return condition->test == AT_LEAST ? value >= condition->limit : value <= condition->limit;
}

static Text describe_quantity(const Condition *c, bool by_rows) {
    static const char *const NAMES[][2] = {{"groups in all", "rows"},
                                           {"group size", "cols"},
                                           {"elements", "elements"},
                                           {"rank", "rank"},
                                           {"batch", "rows"},
                                           {"", "outer axes longer than 1"},
                                           {"", "normalized axes longer than 1"},
                                           {"eps", "eps"}};
    const char *name = NAMES[c->which][by_rows || !*NAMES[c->which][0]];
    Text result;
    if (c->which == EPS)
        SET_TEXT(result.text, "eps %s %s",
                 c->test == AT_LEAST ? ">=" : "<=", number_text(c->limit).text);
    else if (c->test == AT_LEAST)
        SET_TEXT(result.text, "%s > %.0f", name, c->limit - 1);
    else
        SET_TEXT(result.text, "%s %s %.0f", name, c->limit > 0 ? "<=" : "==", c->limit);
    return result;
}

static const char *value_name(int which, int value) {
    if (which < OP)
        return PATTERN_NAMES[value];
    if (which == OP)
        return OPS[value].name;
    return which == DTYPE ? DTYPES[value].name : FILL_NAMES[value];
}

/* Such as "the dtype is f16 or bf16". */
static Text describe_choice(const Condition *c) {
    static const char *const NAMES[] = {"op", "dtype", "fill"};
    Text result = c->which < OP ? short_text("the values of %s are",
                                             TENSOR_NAMES[c->which - FIRST_PATTERN_KIND])
                                : short_text("the %s is", NAMES[c->which - OP]);
    unsigned named = c->among;
    if (c->which == FILL && 2 * __builtin_popcount(named) > FILL_RANGE) {
        named = ~named & ((1U << FILL_RANGE) - 1); /* of those that suites draw */
        APPEND(result.text, " not");
    }
    for (unsigned rest = named; rest; rest &= rest - 1) {
        bool is_last = !(rest & (rest - 1));
        if (rest != named)
            APPEND(result.text, "%s", is_last ? " or" : ",");
        APPEND(result.text, " %s", value_name(c->which, __builtin_ctz(rest)));
    }
    return result;
}

static Text describe_condition(const Condition *c, bool by_rows) {
    if (c->test != AMONG)
        return describe_quantity(c, by_rows);
    if (c->which >= FIRST_PATTERN_KIND)
        return describe_choice(c);
    Text result;
    bool yes = c->among == 1U << true;
    const char *cols = by_rows ? "cols" : "group size";
    const char *rows = by_rows ? "rows" : "groups in all";
    if (c->which < COLS_POWER) {
        SET_TEXT(result.text, "%s %% %d %s 0", c->which < ROWS_STEP ? cols : rows,
                 2 << c->which % STEPS, yes ? "!=" : "==");
    } else if (c->which == COLS_POWER) {
        SET_TEXT(result.text, "%s is %sa power of two", cols, yes ? "not " : "");
    } else {
        const OptionInfo *option = &OPTIONS[c->which - FIRST_OPTION_KIND];
        SET_TEXT(result.text, "%s", yes ? option->when_on : option->when_off);
    }
    return result;
}

typedef struct {
    const Case **passing;
    int64_t passed, failed;
    Condition conditions[CONDITIONS];
} Survey;

static void note_failure(Survey *survey, const Case *c) {
    for (int i = 0; i < CONDITIONS; i++) {
        Condition *condition = &survey->conditions[i];
        condition->test = i < KINDS ? AMONG : AT_LEAST + (i - KINDS) % 2;
        condition->which = i < KINDS ? i : (i - KINDS) / 2;
        if (condition->test == AMONG)
            condition->among |= 1U << kind(c, i);
        else if (!survey->failed || !meets(c, condition))
            condition->limit = quantity(c, condition->which);
    }
    survey->failed++;
}

/* A condition is a coincidence if so many failures would meet it by chance this often. */
static const double CHANCE = 1e-3;
/* It must rule out these shares of the passing cases that are left, and of those at first. */
static const double SHARE_OF_REST = 0.25, SHARE_OF_ALL = 0.005;
/* Where two do nearly as well, the earlier is the plainer. */
static const double CLEARLY_BETTER = 1.02;

/* The condition that rules out the most passing cases, if it is more than a coincidence. */
static const Condition *best_condition(const Survey *survey, int64_t passed_at_first,
                                       int64_t drawn) {
    const Condition *best = NULL;
    double most = 0;
    for (const Condition *c = survey->conditions; c < survey->conditions + CONDITIONS; c++) {
        bool is_pattern = c->test == AMONG && c->which >= FIRST_PATTERN_KIND && c->which < OP;
        if (is_pattern && has_bit(c->among, NO_PATTERN)) /* that zeros hide a fault is no news */
            continue;
        int64_t out = 0;
        for (int64_t i = 0; i < survey->passed; i++)
            out += !meets(survey->passing[i], c);
        double met = 1 - (double)out / (double)(survey->passed + drawn);
        double free_values = c->test == AMONG ? __builtin_popcount(c->among) - 1 : 1;
        bool by_chance = pow(met, (double)drawn - free_values) > CHANCE;
        bool matters = (double)out >= SHARE_OF_REST * (double)survey->passed &&
                       (double)out >= SHARE_OF_ALL * (double)passed_at_first;
        if (!by_chance && matters && (double)out > CLEARLY_BETTER * most) {
            best = c;
            most = (double)out;
        }
    }
    return best;
}

static void describe_boundary(Survey *survey, int64_t drawn, bool by_rows, FailureGroup *group) {
    int64_t passed_at_first = survey->passed;
    char text[sizeof group->boundary] = "";
    for (int named = 0; named < MOST_NAMED && survey->passed; named++) {
        const Condition *condition = best_condition(survey, passed_at_first, drawn);
        if (!condition)
            break;
        APPEND(text, "%s%s", named ? " and " : "", describe_condition(condition, by_rows).text);
        int64_t kept = 0;
        for (int64_t i = 0; i < survey->passed; i++)
            if (meets(survey->passing[i], condition))
                survey->passing[kept++] = survey->passing[i];
        survey->passed = kept;
    }
    if (*text && !survey->passed)
        SET_TEXT(group->boundary, "fails when %s", text);
    else if (*text)
        SET_TEXT(group->boundary, "only when %s (%s of %s such cases fail)", text,
                 count_text(drawn).text, count_text(drawn + survey->passed).text);
    else if (!passed_at_first && drawn > 1)
        SET_TEXT(group->boundary, "fails in every case that ran");
}

void find_conditions(const Investigation *investigation, int finding) {
    FailureGroup *group = &investigation->findings[finding].group;
    const SubjectRun *run = investigation->run;
    Pool pool = {0};
    Survey survey = {.passing =
                         pool_take(&pool, run->count + investigation->count, sizeof(Case *))};
    int64_t drawn = 0; /* those tried here crowd round one case, so they only sharpen the limits */
    bool lone = run->count == 1;
    if (!survey.passing)
        return;
    for (int64_t i = 0; i < run->count; i++) {
        const uint8_t *outcomes = run->records[i].outcomes[group->direction];
        if (outcomes[CHECK_REFERENCE] == OUTCOME_PASS && !run->records[i].failures[FORWARD] &&
            !any_failed(outcomes))
            survey.passing[survey.passed++] = &run->cases[i];
    }
    FOR_EACH_OBSERVATION (seen, investigation) {
        if (seen->finding == finding && (seen->direction == group->direction || seen->record >= 0))
            note_failure(&survey, &seen->c);
        drawn += seen->finding == finding && seen->direction == group->direction &&
                 (seen->record >= 0 || seen->survey);
        if (lone && seen->survey && !seen->failure)
            survey.passing[survey.passed++] = &seen->c;
    }
    describe_boundary(&survey, drawn, OPS[group->smallest.op].by_rows, group);
    pool_free(&pool);
}
