/* The round trip of every hypothesis: outputs are made with its fault in them, and the diagnosis of
 * those outputs must find that it fits. */

#include "diagnose/diagnose.h"
#include "diagnose/faults/precision.h"
#include "diagnose/faults/quantizers.h"
#include "oracle/generate_inputs.h"
#include "oracle/stages/normalize.h"
#include "unit.h"

/* Each hypothesis takes the first of these in which its fault can be seen. */
static const struct {
    const char *id;
    uint64_t conventions;
} CALLS[] = {
    {"layer_norm/f32/7x11/eps=0.01/fill=varied", 0},
    {"layer_norm/f32/3x2x5/axis=1/residual/dsum/fill=varied", NC_ADDS_TO_DX},
    {"layer_norm/f32/3x9/fill=tiny", 0},
    {"rms_norm/f32/3x7/fill=varied", 0},
    {"group_norm/f32/3x6x5/groups=2/channels-last=x,dx/fill=varied", 0},
    {"group_norm/f32/3x6x5/groups=2/channels-last=y,dy/fill=varied", 0},
    {"group_norm/f32/3x6x5/groups=2/channels-last=dx/fill=varied", 0},
    {"batch_norm/f32/3x2x5/running/momentum=0.75/fill=varied", 0},
    {"batch_norm/f32/3x2x5/inference/fill=varied", 0},
    {"layer_norm/bf16/5x40/fill=varied", 0},
    {"layer_norm/bf16/5x40/residual/f32-residual/fill=varied", NC_F32_PARAMS},
    {"l2_norm/f32/9x7/fill=tiny", 0},
    {"l2_norm/f32/9x7/fill=tiny", NC_EPS_AS_FLOOR},
    {"layer_norm/f32/5x40/fill=offset", 0},
    {"layer_norm/f32/5x40/fill=vast", 0},
    {"layer_norm/f64/5x40", 0},
    {"layer_norm/f64/5x40/fill=tiny", 0},
    {"layer_norm/f16/5x40/fill=large", 0},
    {"layer_norm/f16/5x40/fill=varied", 0},
    {"layer_norm/f16/5x40/eps=1e-12/values=x:some-zero", 0},
    {"layer_norm/f32/9x400/values=x:outlier", 0},
    {"layer_norm/f32/9x40/fill=offset", NC_ONE_PASS_VARIANCE},
    {"layer_norm/f32/2x299/fill=varied", 0},
    {"layer_norm/f32/2x4199/fill=varied", 0},
    {"layer_norm/f32/4199x3/fill=impulse", 0},
    {"instance_norm/f32/3x2x5/running/momentum=0.75/fill=varied", 0},
    {"layer_norm/f32/3x4x7/row-scale/pre-scale/pre-bias/pre-skip/modulate/addend/gelu/fill=varied",
     0},
    {"layer_norm/f32/3x4x7/row-scale/pre-bias/fill=varied", 0},
    {"layer_norm/f32/3x4x7/pre-bias/gate-before/fill=varied", 0},
    {"layer_norm/f32/3x4x7/pre-bias/fill=varied", 0},
    {"layer_norm/f32/3x4x7/second-input/fill=varied", 0},
    {"layer_norm/f32/3x4x7/residual/dropout/second-input/fill=varied", 0},
    {"layer_norm/f32/3x4x7/second-output/fill=varied", 0},
    {"layer_norm/f32/3x4x7/row-groups/second-output/fill=varied", 0},
    {"layer_norm/f32/3x2x5/axis=1/second-output/fill=varied", 0},
    {"layer_norm/f32/2x1100/second-output/fill=varied", 0},
    {"layer_norm/f32/3x7/pre-bias/sum/gate-before/fill=varied", 0},
    {"layer_norm/bf16/5x40/f32-residual/pre-bias/sum/second-output/fill=varied", NC_F32_PARAMS},
    {"layer_norm/f32/3x4x7/modulate/silu/fill=varied", NC_PLAIN_MOD_SCALE},
    {"layer_norm/f32/3x4x7/modulate/broadcast=mod_scale:token/pre-scale/pre-bias/fill=varied", 0},
    {"layer_norm/f32/3x2x4x7/pre-scale/pre-bias/pre-skip/modulate/"
     "broadcast=mod_scale:frame,pre_scale:frame,pre_bias:frame,pre_skip:frame/fill=varied",
     0},
    {"layer_norm/f32/3x4x7/gelu/fill=varied", NC_GELU_TANH},
    {"layer_norm/f32/3x4x7/addend/relu/fill=varied", 0},
    {"group_norm/f32/3x6x5/groups=2/group-residual/silu/fill=varied", 0},
    {"layer_norm/f32/3x4x7/gate-before/fill=varied", 0},
    {"layer_norm/f32/3x4x7/gate-before/fill=varied", NC_SIGMOID_GATE},
    {"layer_norm/f32/3x4x7/gate-after/fill=varied", 0},
    {"layer_norm/f32/3x4x7/gate-after/fill=varied", NC_SIGMOID_GATE},
    {"layer_norm/f32/3x4x7/modulate/silu/gate-after/fill=varied", 0},
    {"rms_norm/f32/9x64/quant-static/amax/dtypes=y:e4m3/values=y_scale:small/fill=varied", 0},
    {"rms_norm/f32/9x64/quant-static/amax/dtypes=y:e4m3/values=x:negative,amax:small/fill=normal",
     0},
    {"rms_norm/f32/9x64/quant-static/amax/dtypes=y:e5m2/values=y_scale:small,amax:large/"
     "fill=varied",
     0},
    {"rms_norm/f32/9x64/quant-static/dtypes=y:e5m2/limit=100/values=y_scale:small/fill=varied", 0},
    {"rms_norm/f32/9x64/quant-static/dtypes=y:int8/fill=varied", 0},
    {"rms_norm/f32/9x64/quant-rows/amax-bound/dtypes=y:int8/fill=varied", 0},
    {"rms_norm/f32/9x64/quant-rows/amax-bound/dtypes=y:e4m3/fill=varied", 0},
    {"rms_norm/f32/9x64/quant-rows/amax-bound/dtypes=y:e5m2/values=amax_bound:small/fill=varied",
     0},
    {"rms_norm/f32/9x64/quant-rows/amax-bound/dtypes=y:e5m2/limit=100/values=amax_bound:small/"
     "fill=varied",
     0},
    {"rms_norm/f32/1x4194304/forward-only/fill=normal", 0}};

typedef struct {
    const FaultKind *kind;
    Trial trial;
    Tensors outputs;
} Maker;

static bool store_predicted(void *context, const Expected *expected) {
    const Maker *maker = context;
    const FaultKind *kind = maker->kind;
    TensorSet changed = affected_outputs(kind, &maker->trial.seen->data->c);
    changed |= changed & TENSOR(Y_SCALE) ? TENSOR(Y) : 0;
    for (int64_t i = 0; i < expected->slice.length * expected->slice.pieces; i++) {
        int64_t index = slice_index(expected->slice, i);
        Estimate made = {expected->value[i], expected->budget[i]};
        if (kind->adjust && kind == &CAST_OVERFLOWS)
            kind->adjust(&maker->trial, expected->tensor, 0, &made);
        else if (kind->unrefutable && kind->adjust)
            made.value = index == 0 ? INFINITY : made.value;
        else if (kind->unrefutable)
            made.value = made.error < INFINITY ? made.value : NAN;
        else if (kind == &STOCHASTIC_ROUNDING)
            made.value +=
                0.9 * half_ulp(made.value, &DTYPES[maker->outputs.of[expected->tensor].dtype]);
        else if (kind->adjust)
            kind->adjust(&maker->trial, expected->tensor, made.value / 2, &made);
        else if (kind->loose && isfinite(made.error))
            made.value += 0.9 * made.error;
        if (kind->moves_outputs) /* then `got` holds the place that each element goes to */
            index = (int64_t)values_at(&maker->trial.got.of[expected->tensor], index);
        if (changed & TENSOR(expected->tensor))
            values_store(&maker->outputs.of[expected->tensor], slice_run(index, 1), &made.value);
    }
    return true;
}

/* What a hypothesis reads its free parameters from: a kernel with its own eps and clamp. */
static Tensors outputs_to_fit(Solved *s, bool places) {
    Tensors got;
    ck_assert(case_data_allocate(&s->data, s->data.tensors, &got));
    FOR_EACH_TENSOR (tensor, s->data.tensors)
        for (int64_t i = 0; i < got.of[tensor].count; i++) {
            double value = values_at(&s->outputs.of[tensor], i);
            value = tensor == RSTD ? 1 / sqrt(1 / (value * value) + 0.37) : value;
            value = tensor == Y && case_has_any(&s->data.c, QUANTIZERS) ? fmin(value, 200) : value;
            value = places ? (double)i : value;
            values_store(&got.of[tensor], slice_run(i, 1), &value);
        }
    return got;
}

/* False if the hypothesis does not apply to this call. */
static bool make_outputs(Solved *s, Direction direction, int number) {
    Hypothesis hypothesis = hypothesis_at(number);
    const View *v = &s->data.view;
    /* An index that wraps round does so after two groups or three columns. One wrong gamma spoils
     * a whole group of dx, which therefore shows no column. */
    TensorId first = direction == FORWARD ? Y : DX;
    Comparisons comparisons = {0};
    comparisons.of[first].first_wrong = (2 * v->D + (direction == FORWARD ? 3 : 0)) * v->S;
    Tensors got = outputs_to_fit(s, hypothesis.kind->moves_outputs);
    WrongOutputs seen = {&s->data, direction, &got, &comparisons, .wrong = TENSOR(first)};
    ck_assert(find_true_statistics(&seen, &s->data.pool));
    Maker maker = {hypothesis.kind, .outputs = s->outputs};
    bool applies = trial_open(&maker.trial, &seen, hypothesis);
    if (applies)
        oracle_walk(&maker.trial.computation, direction, store_predicted, &maker);
    pool_free(&maker.trial.pool);
    return applies;
}

static bool shows_and_fits(int hypothesis, int call, Direction direction) {
    Solved s;
    Comparisons comparisons;
    Evidence evidence = {0};
    solve_under(&s, CALLS[call].id, CALLS[call].conventions,
                &(Settings){.edition = NEWEST_EDITION});
    if (case_has_any(&s.data.c, COMPUTED_SCALES)) /* its codes rest on the scales made here */
        make_outputs(&s, direction, hypothesis);
    if (make_outputs(&s, direction, hypothesis)) {
        ck_assert(judge(&s.data, direction, &s.outputs, NULL, &comparisons));
        if (case_has(&s.data.c, OPT_FORWARD_ONLY))
            diagnose_long_sum(&s.data, &s.outputs, &comparisons, &evidence);
        else
            diagnose(&s.data, direction, &s.outputs, &comparisons, &evidence);
    }
    Text text = hypothesis_text(hypothesis, evidence.fitted);
    ck_assert_msg(!evidence.taken || set_has(&evidence.fits, hypothesis),
                  "%s does not fit %s of %s", text.text,
                  tensors_text(wrong_tensors(&comparisons), " and ").text, CALLS[call].id);
    case_data_close(&s.data);
    return evidence.taken;
}

START_TEST(outputs_made_with_a_hypothesis_fit_it) {
    LongText unseen = {""};
    ck_assert_int_le(hypothesis_count(), MOST_HYPOTHESES / 2);
    for (int hypothesis = 0; hypothesis < hypothesis_count(); hypothesis++) {
        bool shown = false;
        for (int call = 0; call < COUNT_OF(CALLS) && !shown; call++)
            for (Direction d = 0;
                 d < (strstr(CALLS[call].id, "forward-only") ? 1 : DIRECTION_COUNT); d++)
                shown |= shows_and_fits(hypothesis, call, d);
        /* Only the ops on rows have a gamma1, and there an element's index is its column's. */
        Text text = hypothesis_text(hypothesis, 0);
        if (!shown && !strstr(text.text, "1 looked up by element"))
            list_append(&unseen, text.text);
        ck_assert_int_ne(hypothesis_cause(hypothesis), CAUSE_UNKNOWN);
    }
    ck_assert_msg(!unseen.text[0], "no call shows %s", unseen.text);
}
END_TEST

/* Where rstd is far from 1, a hypothesis about a factor of it scales its budget by as much. */
START_TEST(no_exact_hypothesis_fits_by_the_width_of_its_budget) {
    static const char *const IDS[] = {
        "layer_norm/f32/2x512/fill=large", "layer_norm/f32/2x4096/fill=large",
        "layer_norm/f32/2x512/fill=tiny", "group_norm/f32/2x2x256/fill=large"};
    for (int i = 0; i < COUNT_OF(IDS); i++) {
        Solved s;
        Comparisons comparisons;
        Evidence evidence = {0};
        solve_under(&s, IDS[i], 0, &(Settings){.edition = NEWEST_EDITION});
        Values *dx = &s.outputs.of[DX];
        for (int64_t at = 0; at < dx->count; at++) {
            double wrong = 1.37 * values_at(dx, at);
            values_store(dx, slice_run(at, 1), &wrong);
        }
        ck_assert(judge(&s.data, BACKWARD, &s.outputs, NULL, &comparisons));
        diagnose(&s.data, BACKWARD, &s.outputs, &comparisons, &evidence);
        ck_assert(evidence.taken);
        for (int h = 0; h < hypothesis_count(); h++)
            ck_assert_msg(hypothesis_at(h).kind->loose || !set_has(&evidence.fits, h), "%s fits %s",
                          hypothesis_text(h, 0).text, IDS[i]);
        case_data_close(&s.data);
    }
}
END_TEST

void add_hypothesis_tests(TCase *tests) {
    tcase_add_test(tests, outputs_made_with_a_hypothesis_fit_it);
    tcase_add_test(tests, no_exact_hypothesis_fits_by_the_width_of_its_budget);
}
