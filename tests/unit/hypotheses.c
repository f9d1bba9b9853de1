/* The round trip of every hypothesis: outputs are made with its fault in them, and the diagnosis of
 * those outputs must find that it fits. */

#include "diagnose/hypothesis.h"
#include "oracle/generate_inputs.h"
#include "oracle/stages/normalize.h"
#include "unit.h"

/* Each hypothesis takes the first of these in which its fault can be seen. */
static const struct {
    const char *id;
    uint64_t conventions;
} CALLS[] = {{"layer_norm/f32/7x11/eps=0.01/fill=varied", 0},
             {"layer_norm/f32/3x2x5/axis=1/residual/dsum/fill=varied", NC_ADDS_TO_DX},
             {"layer_norm/f32/3x9/fill=tiny", 0},
             {"rms_norm/f32/3x7/fill=varied", 0},
             {"group_norm/f32/3x6x5/groups=2/channels-last=x,dx/fill=varied", 0},
             {"group_norm/f32/3x6x5/groups=2/channels-last=y,dy/fill=varied", 0},
             {"group_norm/f32/3x6x5/groups=2/channels-last=dx/fill=varied", 0},
             {"batch_norm/f32/3x2x5/running/momentum=0.75/fill=varied", 0},
             {"batch_norm/f32/3x2x5/inference/fill=varied", 0},
             {"layer_norm/bf16/5x40/fill=varied", 0},
             {"layer_norm/f32/5x40/fill=offset", 0},
             {"layer_norm/f32/5x40/fill=vast", 0},
             {"layer_norm/f64/5x40", 0},
             {"layer_norm/f32/2x299/fill=varied", 0},
             {"layer_norm/f32/2x4199/fill=varied", 0},
             {"layer_norm/f32/4199x3/fill=impulse", 0}};

typedef struct {
    const Family *family;
    Fit fit;
    Tensors outputs;
    bool moves_elements; /* so `fit.got` holds the place that each output element goes to */
} Maker;

static void apply(void *context, Group *g, Step step) {
    const Maker *maker = context;
    if (maker->family->apply)
        maker->family->apply(&maker->fit, g, step);
}

static bool store_predicted(void *context, const Expected *expected) {
    const Maker *maker = context;
    const Family *family = maker->family;
    for (int64_t i = 0; i < expected->slice.length * expected->slice.pieces; i++) {
        int64_t index = slice_index(expected->slice, i);
        double value = expected->value[i];
        double budget = expected->budget[i];
        if (family->cause == CAUSE_INTERMEDIATE_OVERFLOW)
            value = index == 0 ? INFINITY : value;
        else if (family->adjust)
            family->adjust(&maker->fit, expected->tensor, value / 2, &value, &budget);
        else if (family->loose && isfinite(budget))
            value += 0.9 * budget;
        if (maker->moves_elements)
            index = (int64_t)values_at(&maker->fit.got.of[expected->tensor], index);
        if (family->affects & TENSOR(expected->tensor))
            values_store(&maker->outputs.of[expected->tensor], slice_run(index, 1), &value);
    }
    return true;
}

/* What a hypothesis reads its free parameters from: a kernel with an eps of its own. */
static Tensors outputs_to_fit(Solved *s, bool places) {
    Tensors got;
    ck_assert(case_data_allocate(&s->problem, s->problem.tensors, &got));
    FOR_EACH_TENSOR (tensor, s->problem.tensors)
        for (int64_t i = 0; i < got.of[tensor].count; i++) {
            double value = values_at(&s->outputs.of[tensor], i);
            value = tensor == RSTD ? 1 / sqrt(1 / (value * value) + 0.37) : value;
            value = places ? (double)i : value;
            values_store(&got.of[tensor], slice_run(i, 1), &value);
        }
    return got;
}

/* False if the hypothesis does not apply to this call. */
static bool make_outputs(Solved *s, Direction direction, int hypothesis) {
    CaseData *p = &s->problem;
    const View *v = &p->view;
    double *means = pool_take(&p->pool, v->groups, sizeof(double));
    double *variances = pool_take(&p->pool, v->groups, sizeof(double));
    for (int64_t index = 0; index < v->groups; index++) {
        group_load(&s->oracle.group, &p->inputs, index);
        reference_statistics(&s->oracle.group);
        means[index] = s->oracle.group.mean;
        variances[index] = s->oracle.group.var;
    }
    /* An index that wraps round does so after two groups or three columns. One wrong gamma spoils
     * a whole group of dx, which therefore shows no column. */
    TensorId first = direction == FORWARD ? Y : DX;
    Comparisons seen = {0};
    seen.of[first].first_wrong = (2 * v->D + (direction == FORWARD ? 3 : 0)) * v->S;
    Evidence unused;
    int form = 0;
    Maker maker = {hypothesis_family(hypothesis, &form), .outputs = s->outputs};
    maker.moves_elements = maker.family->cause == CAUSE_LAYOUT_IGNORED;
    maker.fit =
        (Fit){&s->oracle,  p,     direction, TENSOR(first), outputs_to_fit(s, maker.moves_elements),
              &seen,       means, variances, &unused,       &p->pool,
              .form = form};
    Tensors inputs = p->inputs;
    Case c = p->c;
    Group group = s->oracle.group;
    bool applies = !maker.family->prepare || maker.family->prepare(&maker.fit);
    if (applies)
        oracle_walk(&s->oracle, direction, &(Variant){apply, &maker}, store_predicted, &maker);
    p->inputs = inputs;
    p->c = c;
    s->oracle.group = group;
    return applies;
}

static bool shows_and_fits(int hypothesis, int call, Direction direction) {
    Solved s;
    Comparisons comparisons;
    Evidence evidence = {0};
    solve_under(&s, CALLS[call].id, CALLS[call].conventions, &(Settings){0});
    if (make_outputs(&s, direction, hypothesis)) {
        ck_assert(judge(&s.oracle, direction, &s.outputs, &comparisons));
        diagnose(&s.oracle, direction, &s.outputs, &comparisons, &evidence);
    }
    Text text = hypothesis_text(hypothesis, evidence.fitted);
    ck_assert_msg(!evidence.taken || set_has(&evidence.fits, hypothesis), "%s does not fit %s",
                  text.text, CALLS[call].id);
    case_data_close(&s.problem);
    return evidence.taken;
}

START_TEST(outputs_made_with_a_hypothesis_fit_it) {
    ck_assert_int_le(hypothesis_count(), MOST_HYPOTHESES);
    for (int hypothesis = 0; hypothesis < hypothesis_count(); hypothesis++) {
        bool shown = false;
        for (int call = 0; call < COUNT_OF(CALLS) && !shown; call++)
            for (Direction d = 0; d < DIRECTION_COUNT; d++)
                shown |= shows_and_fits(hypothesis, call, d);
        ck_assert_msg(shown, "%s shows in no call", hypothesis_text(hypothesis, 0).text);
        ck_assert_int_ne(hypothesis_cause(hypothesis), CAUSE_UNKNOWN);
    }
}
END_TEST

void add_hypothesis_tests(TCase *tests) {
    tcase_add_test(tests, outputs_made_with_a_hypothesis_fit_it);
}
